"""Taking keys and users out of a running service: its engine, its alerts, its checkpoints and its journal."""

from pydantic import BaseModel, ConfigDict, Field, StrictInt

from streamhawkes.service.runtime.parts import Service
from streamhawkes.snapshot import KINDS

MAX_AT_ONCE = 1000  # of each kind


class Forget(BaseModel):
    """What to forget. One request for many is much cheaper than many requests, as each writes two checkpoints."""

    model_config = ConfigDict(extra="forbid")

    items: list[str] = Field([], max_length=MAX_AT_ONCE)
    topics: list[StrictInt] = Field([], max_length=MAX_AT_ONCE)
    terms: list[str] = Field([], max_length=MAX_AT_ONCE)
    watches: list[str] = Field([], max_length=MAX_AT_ONCE)
    users: list[str] = Field([], max_length=MAX_AT_ONCE)


def forget(service: Service, what: Forget) -> None:
    """Return once no file of the state folder holds them. After an `OSError`, only the memory is clean."""
    ingest = service.ingest
    keys = [(kind, key) for kind in KINDS for key in getattr(what, kind)]
    ingest.drain_journal()  # else events that were acknowledged before would bring them back
    with ingest.learning:
        for kind in KINDS:
            ingest.engine.forget(kind, getattr(what, kind))
        for user in what.users:
            ingest.engine.forget_user(user)
        ingest.changes += 1
    service.alerts.forget([key for _, key in keys], service.predictor.predict())
    service.saver.replace_all()
