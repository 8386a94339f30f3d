"""Stories: the spans of time in which some terms, topics or items were well above their usual."""
