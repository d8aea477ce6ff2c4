"""Progress reporting and cancellation for long loops, through a context variable."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

type ProgressListener = Callable[[float, str], None]


class Cancelled(Exception):
    """Raised by a progress listener to abort the computation that it observes."""


@dataclass(eq=False)
class _LoopProgress:
    """The progress of one running loop."""

    description: str
    total: int
    completed: int = 0


@dataclass
class _ProgressTracker:
    """A listener and the stack of running loops, outermost first."""

    listener: ProgressListener
    loops: list[_LoopProgress] = field(default_factory=list)

    def notify_listener(self) -> None:
        """Call the listener with the overall fraction completed and the outermost description."""
        fraction = 0.0
        for loop in reversed(self.loops):
            fraction = min((loop.completed + fraction) / loop.total, 1.0)
        self.listener(fraction, next((loop.description for loop in self.loops if loop.description), ""))


_current_tracker: ContextVar[_ProgressTracker | None] = ContextVar("progress_tracker", default=None)


@contextmanager
def observe_progress(listener: ProgressListener) -> Iterator[None]:
    """Call `listener(fraction, description)` at every tracked iteration inside the `with` block."""
    token = _current_tracker.set(_ProgressTracker(listener))
    try:
        yield
    finally:
        _current_tracker.reset(token)


def track_progress[Item](items: Iterable[Item], description: str = "", total: int = 1) -> Iterator[Item]:
    """Yield `items`, reporting progress before each one. `total` is used if `items` has no length.

    A nested loop subdivides the current iteration of the enclosing loop.
    """
    tracker = _current_tracker.get()
    if tracker is None:
        yield from items
        return
    loop = _LoopProgress(description, max(len(items) if isinstance(items, Sized) else total, 1))
    tracker.loops.append(loop)
    try:
        for item in items:
            tracker.notify_listener()
            yield item
            loop.completed += 1
    finally:
        tracker.loops.remove(loop)


def check_cancellation() -> None:
    """Notify the current listener, if any, so that it can raise `Cancelled`."""
    if tracker := _current_tracker.get():
        tracker.notify_listener()
