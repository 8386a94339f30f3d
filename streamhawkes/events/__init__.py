"""Records as people have them, turned into columns of events."""

from streamhawkes.events.batch import Events
from streamhawkes.events.columns.items import Fold, fold_keys
from streamhawkes.events.fields import Fields
from streamhawkes.events.frames import to_events
from streamhawkes.events.messages.parser import MessageParser
from streamhawkes.events.times.durations import format_duration, parse_duration
from streamhawkes.events.times.reader import parse_time
from streamhawkes.events.times.zones import time_zone

__all__ = [
    "Events",
    "Fields",
    "Fold",
    "MessageParser",
    "fold_keys",
    "format_duration",
    "parse_duration",
    "parse_time",
    "time_zone",
    "to_events",
]
