"""The cooperative Hawkes process: its sampler, its warm start, the batch models and the paper's analyses."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamhawkes.chp.baselines import HP as HP
    from streamhawkes.chp.baselines import MHP as MHP
    from streamhawkes.chp.baselines import Poisson as Poisson
    from streamhawkes.chp.cooperative import CHP as CHP

# The batch models load on first use, as a stream needs only `window`.
_HOMES = {"CHP": "cooperative", "HP": "baselines", "MHP": "baselines", "Poisson": "baselines"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
