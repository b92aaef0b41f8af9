"""Read the posts of a user's file. Start with `opening.py`."""
