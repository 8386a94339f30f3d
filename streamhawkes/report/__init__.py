"""A fitted model as one self-contained HTML page: see `pages`."""
