"""The engine: events in, snapshots out. Start at `engine.py`, which is one event's whole path."""
