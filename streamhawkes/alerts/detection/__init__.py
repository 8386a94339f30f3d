"""Finding rises in one tracker's events. Start at `detector.py`."""
