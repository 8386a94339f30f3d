"""The engine beside simple forecasts on a log, each given only the past: see `comparison`."""
