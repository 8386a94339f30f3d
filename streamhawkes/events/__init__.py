"""Records as people have them, turned into columns of events."""

from streamhawkes.events.batch import Events

__all__ = ["Events"]
