"""Logs read from files, in time order, and rows written to them."""

from streamhawkes_connectors.files.chunks import Rejection
from streamhawkes_connectors.files.log import Log
from streamhawkes_connectors.files.writers import table_writer

__all__ = ["Log", "Rejection", "table_writer"]
