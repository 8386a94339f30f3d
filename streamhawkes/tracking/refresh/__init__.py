"""The Hawkes model of a tracker's keys, and the refresh that learns it from the sliding window."""
