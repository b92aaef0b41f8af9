"""Time the review page and the HTTP API."""
