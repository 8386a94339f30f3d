"""What is trending in a stream of events, how many events come next, and how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamhawkes.chp.models.baselines import HP as HP
    from streamhawkes.chp.models.baselines import MHP as MHP
    from streamhawkes.chp.models.baselines import Poisson as Poisson
    from streamhawkes.chp.models.cooperative import CHP as CHP
    from streamhawkes.engine.engine import Engine as Engine
    from streamhawkes.errors import InputError as InputError
    from streamhawkes.events import Fields as Fields
    from streamhawkes.snapshot import Snapshot as Snapshot

# Names load on first use, so that `streamhawkes --help` does not wait for numba.
_HOMES = {
    "CHP": "chp.models.cooperative",
    "Engine": "engine.engine",
    "Fields": "events",
    "HP": "chp.models.baselines",
    "InputError": "errors",
    "LDAHawkes": "topics.batch.model",
    "MHP": "chp.models.baselines",
    "Poisson": "chp.models.baselines",
    "Snapshot": "snapshot",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamhawkes' has no attribute {name!r}")
    return getattr(import_module(f"streamhawkes.{_HOMES[name]}"), name)
