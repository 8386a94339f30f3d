"""The error that users can put right themselves."""

from numbers import Integral

_LARGEST = 2**62 - 1


class InputError(ValueError):
    """A file, setting or argument cannot be used. The message says what is wrong, where, and what to do."""


def whole_number(name: str, value: object, least: int, most: int = _LARGEST) -> int:
    """An argument as an `int`, if it is one within these bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        bounds = f", {least} or more" if most == _LARGEST else f" from {least} to {most:,}"
        raise InputError(f"{name} must be a whole number{bounds}, not {value!r}")
    return int(value)
