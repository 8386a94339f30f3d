"""One tracker for items, topics and terms alike: keys, their accumulators, the clock, and the refresh."""
