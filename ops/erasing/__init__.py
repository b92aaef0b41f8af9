"""`madstream erase`: have a post's text forgotten wherever madstream keeps it."""
