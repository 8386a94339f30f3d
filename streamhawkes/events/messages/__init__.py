"""JSON messages, as live sources bring them."""
