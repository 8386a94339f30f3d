"""Snapshots and alerts on their way to files and other services."""
