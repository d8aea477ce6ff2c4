"""Upper limits on the size of inputs."""

from dataclasses import dataclass

from desktop_app.model.core.errors import InputError


@dataclass(frozen=True)
class Limit:
    """The `maximum` accepted count of something; `unit` is its plural name in the error message."""

    maximum: int
    unit: str

    def check_count(self, count: int) -> None:
        """Raise InputError if `count` exceeds the maximum."""
        if count > self.maximum:
            raise InputError(f"The limit is {self.maximum:,} {self.unit}; this has {count:,} or more.")


NODES = Limit(5_000_000, "members")
EDGES = Limit(50_000_000, "ties")
CALLS = Limit(200_000_000, "call rows")
MARKUP_BYTES = Limit(200_000_000, "bytes of XML, GML or Pajek")
WORKBOOK_BYTES = Limit(1_000_000_000, "bytes in an unpacked workbook")
LINE_LENGTH = Limit(10_000_000, "characters in a row")
SKIPPED_ROWS = Limit(10_000_000, "more blank or comment rows than data rows")
CELLS = Limit(100_000_000, "values of attributes in a graph file, counting empty ones")
CLASSES = Limit(64, "classes")
ROUNDS = Limit(100, "rounds")
IMAGE_SIDE = Limit(16_384, "pixels on an image's side")
