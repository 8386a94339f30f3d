"""What the benchmarks' processes do. Each function takes JSON values, and returns facts about its run."""
