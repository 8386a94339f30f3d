"""Why a time lies in the future, and a remedy that works for the way in which it was written."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamhawkes.events.columns.values import to_numpy
from streamhawkes.events.times.durations import format_duration
from streamhawkes.events.times.reader import TimeReader

_FROM_THE_BROKER = (
    "it is the message's own timestamp: set the producer's clock, or the topic's message.timestamp.type=LogAppendTime"
)
_WITHOUT_ZONE = "it has no zone, so name the one that it is in with --timezone"
_WRITTEN_WRONG = "the writer's clock is wrong, or it writes local time as UTC"
_USE_ARRIVAL = "; mend that, or use the time of arrival with --time none"


def why_ahead(
    written: pa.Array, seconds: NDArray[np.float64], now: float, clock: TimeReader, *, is_live: bool
) -> list[str]:
    """A reason for each time, given as it was `written` (null if a broker supplied it) and as epoch `seconds`."""
    kinds = [to_numpy(written.is_null()), clock.lacks_zone(written)]
    causes = [_FROM_THE_BROKER, _WITHOUT_ZONE, _WRITTEN_WRONG + _USE_ARRIVAL * is_live]
    minutes = np.round((seconds - now) / 60)
    leads = 60 * np.where(minutes < 50, minutes, 30 * np.round(minutes / 30))  # a zone's offset shows as a round figure
    return [
        f"the time {np.datetime64(int(time), 's')}Z is {format_duration(lead)} in the future; {causes[cause]}"
        for time, lead, cause in zip(seconds, leads, np.select(kinds, [0, 1], 2), strict=True)
    ]
