"""The engine, run live: events from one source, and forecasts by HTTP and to sinks. Start at `run.py`."""
