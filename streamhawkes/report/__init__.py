"""Self-contained HTML pages: a fitted model in `pages`, and a log's top stories in `digest`."""
