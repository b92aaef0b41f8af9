"""Turn a platform's JSON, or a user's file, into events. For files, start with `files.py`."""
