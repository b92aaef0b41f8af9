"""Fill a table from its recipe."""
