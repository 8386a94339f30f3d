"""What happens to events before any model sees them. `admission.py` is the last step."""
