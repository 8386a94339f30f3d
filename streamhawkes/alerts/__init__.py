"""Alerts: the messages about a story that are sent while it breaks."""
