"""Option declarations: each one yields a GUI control, a CLI flag and the validation."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from desktop_app.model.core.errors import InputError, make_option_placeholder


@dataclass(frozen=True)
class Option:
    """The declaration of one option.

    `minimum` and `maximum` are inclusive bounds; `choices` maps each valid value to its label;
    `percent` displays a fraction as a percentage.
    """

    default: Any
    label: str
    help: str
    minimum: float | None = None
    maximum: float | None = None
    choices: Mapping[str, str] | None = None
    percent: bool = False

    def validate_value(self, name: str, value: Any) -> None:
        """Raise InputError, naming option `name`, if `value` is not a valid choice, number or type."""
        name = make_option_placeholder(name)
        if self.choices is not None:
            if not isinstance(value, str) or value not in self.choices:
                raise InputError(f"{name}: “{value}” is not one of {', '.join(self.choices)}.")
        elif self.minimum is not None and self.maximum is not None:
            is_integer = isinstance(self.default, int)
            if not _is_finite_number(value, is_integer) or not self.minimum <= value <= self.maximum:
                type_text = "a whole number" if is_integer else "a number"
                range_text = f"from {self.minimum:,} to {self.maximum:,}"
                raise InputError(f"{name} must be {type_text} {range_text}, not {value}.")
        elif not isinstance(value, type(self.default)):
            raise InputError(f"{name} cannot be {value!r}.")


def _is_finite_number(value: Any, is_integer: bool) -> bool:
    return hasattr(value, "__index__" if is_integer else "__float__") and math.isfinite(value)


def option(
    default: Any, label: str, help: str, minimum: float | None = None, maximum: float | None = None, **kwargs: Any
) -> Any:
    """Declare a field of an `Options` dataclass. The arguments are those of `Option`.

    The field's name is also the CLI flag, the API keyword and the stored key.
    """
    return field(default=default, metadata={"option": Option(default, label, help, minimum, maximum, **kwargs)})


@dataclass(frozen=True)
class Options:
    """Base class of the frozen option groups; validates every declared field on construction."""

    def __post_init__(self) -> None:
        for name, declaration in self.get_declarations().items():
            declaration.validate_value(name, getattr(self, name))

    @classmethod
    def get_declarations(cls) -> dict[str, Option]:
        """Return the declaration of each `option` field, by name."""
        return {
            option_field.name: option_field.metadata["option"] for option_field in fields(cls) if option_field.metadata
        }
