"""The review page's SQLite file: what goes in, and the views of it."""
