"""Times and durations as people and programs write them."""
