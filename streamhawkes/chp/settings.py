"""How a batch model is learned."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real

from streamhawkes.chp.priors import Gamma, Priors, replace_priors
from streamhawkes.errors import InputError

_PRIORS = ("baseline", "offspring", "decay")


@dataclass(frozen=True)
class SamplerSettings:
    """The arguments of a batch model, checked."""

    seed: int
    sweeps: int | None
    burn_in: int | None
    warm_start: bool
    concentration: float
    priors: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    self_excitation: bool = False

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("sweeps", 1), ("burn_in", 0)):
            value = getattr(self, name)
            if (value is not None or name == "seed") and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
        if self.sweeps is not None and (self.burn_in or 0) >= self.sweeps:
            raise InputError(f"a burn-in of {self.burn_in} leaves none of {self.sweeps} sweeps; make it shorter")
        if not _is_positive(self.concentration):
            raise InputError(f"concentration must be a positive number, not {self.concentration!r}")
        for name, prior in self.priors.items():
            if name not in _PRIORS:
                raise InputError(f"there is no prior {name!r}; choose among {', '.join(_PRIORS)}")
            if not (isinstance(prior, tuple | list) and len(prior) == 2 and all(map(_is_positive, prior))):
                raise InputError(
                    f"the prior {name!r} must be a positive shape and rate, such as (1, 10), not {prior!r}"
                )

    def schedule(self, suited: int) -> tuple[int, int]:
        """The burn-in and the sweeps in all, given the sweeps that suit the log."""
        sweeps = self.sweeps or suited + (self.burn_in or 0)
        return sweeps // 5 if self.burn_in is None else self.burn_in, sweeps

    def over(self, learned: Priors) -> Priors:
        """The priors that were given, in place of those learned."""
        given = {name: Gamma(*map(float, prior)) for name, prior in self.priors.items()}
        return replace_priors(learned, given)._replace(concentration=float(self.concentration))


def _is_positive(value: object) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf
