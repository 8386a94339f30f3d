"""What a user can choose about terms and topics."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from streamhawkes.errors import InputError, whole_number
from streamhawkes.text.limits import LONGEST_TERM, MOST_TERMS

DEFAULT_TOPICS = 4000
MOST_TOPICS = 50_000
KERNEL_PARAMETERS = {"power_law": ("cutoff", "exponent"), "exponential": ("decay",)}


@dataclass(frozen=True)
class TopicSettings:
    """Each field is a JSON value, so `TopicSettings(**asdict(settings))` survives a trip through JSON.

    The power-law kernel is (τ + cutoff)^−(1 + exponent) and the exponential one e^(−decay · τ), with τ in seconds.
    A parameter left at None is learned by maximum likelihood.
    """

    stop_words: tuple[str, ...] = ()  # dropped as well as the built-in ones
    phrases: tuple[str, ...] = ()  # each kept whole, as one term
    kernel: str = "power_law"
    cutoff: float | None = None
    exponent: float | None = None
    decay: float | None = None
    learning_offset: float = 64.0  # τ₀ of Hoffman's step size ρ = (τ₀ + t)^−κ: higher makes a young topic forget less
    learning_decay: float = 0.5  # κ: higher makes an old topic forget less
    max_words: int = 100_000
    max_users: int = 200_000
    examples: bool = True  # whether each topic keeps a few of its texts

    def __post_init__(self) -> None:
        for name in ("stop_words", "phrases"):
            object.__setattr__(self, name, _strings(name, getattr(self, name)))
        for name, fewest in (("max_words", 4 * MOST_TERMS), ("max_users", 4)):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), fewest, 10**9))
        for name, least, most in (("learning_offset", 1, 10**9), ("learning_decay", 0.5, 1)):
            if type(value := getattr(self, name)) not in (int, float) or not least <= value <= most:
                raise InputError(f"{name} must be a number from {least} to {most:,}, not {value!r}")
            object.__setattr__(self, name, float(value))
        if not isinstance(self.examples, bool):
            raise InputError(f"examples must be True or False, not {self.examples!r}")
        self._check_kernel()

    def _check_kernel(self) -> None:
        if not isinstance(self.kernel, str) or self.kernel not in KERNEL_PARAMETERS:
            raise InputError(f"kernel must be 'power_law' or 'exponential', not {self.kernel!r}")
        own = KERNEL_PARAMETERS[self.kernel]
        for name in ("cutoff", "exponent", "decay"):
            if (value := getattr(self, name)) is None:
                continue
            if name not in own:
                raise InputError(f"the {self.kernel} kernel has no {name}; it takes {' and '.join(own)}")
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, or None to learn it, not {value!r}")


def _strings(name: str, values: object) -> tuple[str, ...]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        entries = tuple(values)
        if all(isinstance(entry, str) for entry in entries):
            words = sorted({entry.strip() for entry in entries} - {""})
            if long := [word for word in words if len(word.encode()) > LONGEST_TERM]:
                raise InputError(f"{name}: {long[0][:30]!r}… is over {LONGEST_TERM} bytes long; give one term an entry")
            return tuple(words)
    raise InputError(f"{name} must be a list of strings, such as ['new york']")
