"""What a service says of itself, at /v1/status. The descriptions also serve /openapi.json and /metrics."""

from datetime import datetime

from pydantic import BaseModel, Field

from streamhawkes.service.runtime.clock import ClockName


class RejectionCount(BaseModel):
    reason: str = Field(description="As given for the latest such record.")
    count: int


class Status(BaseModel):
    at: datetime | None = Field(description="The time that the snapshot speaks of.")
    horizon_seconds: float
    warming: bool = Field(description="Too little has been seen to know what is usual.")
    clock: ClockName
    timezone: str
    segments: list[str] = Field(description="Those that have lists of their own, busiest first.")
    needs_token: bool
    problems: list[str] = Field(description="Sentences for an operator; usually none.")

    events: int = Field(description="Events learned.")
    events_per_second: float = Field(description="Events learned a second, between the last two snapshots.")
    skipped: int = Field(description="Records left out: filtered, repeated, or without item and text.")
    rejected: int = Field(description="Damaged records.")
    rejections: list[RejectionCount] = Field(description="Why; the commonest first.")
    late: int = Field(description="Events that came after a later one.")
    evicted: int = Field(description="Keys, users and words that made way for others.")
    unsegmented: int = Field(description="Events whose segment found no room for lists of its own.")
    lost: int = Field(description="Records that passed out of retention unread, since the process started.")

    latest: datetime | None = Field(description="The time of the newest event; never after `at`.")
    lag_seconds: float = Field(description="Time since the source was last read to its end.")
    catching_up: bool = Field(description="The service is behind its source.")
    backlog: int | None = Field(description="What waits in the source; null while it cannot be reached.")
    backlog_unit: str = Field(description="`records` or `bytes`.")
    ended: bool = Field(description="The log that --speed plays has ended.")
    silent: bool = Field(description="On the wall clock, no event for two horizons, or for 6 hours if that is less.")
    stale: bool = Field(description="On the wall clock, the newest event is over 24 horizons old.")

    forecast_error: float | None = Field(description="The error of past forecasts.")
    coverage: float | None = Field(description="The share of past counts that fell within their 90% interval.")
    story_coverage: float | None = Field(description="The same for the forecasts in stories' first alerts.")
    rising: int = Field(description="Open alerts.")
    snapshot_age_seconds: float = Field(description="The age of the snapshot that is being served.")
    snapshot_seconds: float = Field(description="The time that the snapshot took to make.")
    refresh_seconds: float | None = Field(description="The time that the model's last refresh took.")
