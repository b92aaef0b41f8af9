"""What the review page calls."""
