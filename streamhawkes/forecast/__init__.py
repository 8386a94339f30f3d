"""From a tracker's features to the distribution of each key's coming events. docs/methods.md has the method."""
