"""Reading the trackers: snapshots, rows, searches and forecasts. Start at `tables.py`."""
