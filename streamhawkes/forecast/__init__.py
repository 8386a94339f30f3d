"""From a tracker's features to the distribution of each key's coming events. docs/model.md explains the method."""
