"""A story's forecast, as the figures that users get."""

import numpy as np

from streamhawkes._numba.compiling import Floats
from streamhawkes.forecast.distribution import INTERVAL, Forecasts
from streamhawkes.stories.cascade import Prior, further_events
from streamhawkes.stories.story import Json, Story

TRIMMED = 0.99  # the level above which paths count as at that level in a mean, which a few vast ones would decide


def forecasts(
    story: Story, now: float, prior: Prior, seconds: Floats, levels: Floats, reach: float | None
) -> Forecasts:
    """Each figure has a row for each distance, and last one for all that is to come. An ended story gets nothing."""
    counts = (
        np.zeros((1, len(seconds) + 1))
        if story.stopped or not story.points
        else further_events(story, now, prior, seconds)
    )
    mean = np.minimum(counts, np.quantile(counts, TRIMMED, 0)).mean(0)
    chance = np.full(len(mean), np.nan) if reach is None else (story.events + counts >= reach).mean(0)
    return Forecasts(mean, np.quantile(counts, levels, 0, method="inverted_cdf").T.astype(np.int64), chance)


def ranges(story: Story, now: float, prior: Prior, seconds: Floats) -> tuple[list[Json], Json]:
    """The further events at each distance, and the final size, each with its `mean` and a 90% range."""
    mean, quantiles, _ = forecasts(story, now, prior, seconds, INTERVAL, None)
    rows = np.column_stack([mean, np.minimum(quantiles[:, 0], mean // 1), np.maximum(quantiles[:, 1], np.ceil(mean))])
    rows[-1] += story.events
    *steps, final = (dict(zip(("mean", "low", "high"), row, strict=True)) for row in rows.tolist())
    return [{"ahead_seconds": ahead} | step for ahead, step in zip(seconds.tolist(), steps, strict=True)], final
