"""What the service's threads do: ingest, predict and save."""
