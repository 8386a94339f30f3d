"""Benchmarks of `streamhawkes serve` beside a real broker, all on loopback. Run `python -m replay.live --help`."""
