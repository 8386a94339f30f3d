"""The regular step between the times of a table of totals."""

from datetime import datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

from streamhawkes.events.times.durations import DAY, HOUR, MONTH

SOUND = 0.99  # of a table's rows. The rest may be damage, or the hour that comes twice in autumn
_FEWEST_TIMES = 4  # that show a step by themselves. Fewer must be whole hours


def grid_step(times: NDArray[np.float64], zone: tzinfo) -> float | None:
    """The step in seconds between distinct, ascending times: 0 for one whole hour, and None if they lie on no grid.

    Steps may be missing, as weekends are, and days and months may differ in length.
    """
    walls = (datetime.fromtimestamp(time, zone) for time in times[:100].tolist())
    are_hours = all(wall.minute == wall.second == wall.microsecond == 0 for wall in walls)
    if len(times) == 1 or (len(times) < _FEWEST_TIMES and not are_hours):
        return 0.0 if are_hours else None
    gaps = np.diff(times)
    lengths, counts = np.unique(gaps, return_counts=True)
    commonest = float(lengths[counts.argmax()])
    months = [] if commonest == 28 * DAY and counts.max() > 1 else [12 * MONTH, 3 * MONTH, MONTH]
    for step in (*months, 7 * DAY, DAY, commonest, HOUR):
        steps = np.round(gaps / step)
        slack = 3 * DAY if step in months else HOUR if step >= DAY else 0
        is_on_grid = np.mean((steps > 0) & (np.abs(gaps - steps * step) <= slack)) >= SOUND
        # Any log whose times are rounded lies on a grid, but it fills few of the steps.
        if is_on_grid and step > 1 and np.mean(steps == 1) > (0 if are_hours else 0.5):
            return step
    return None
