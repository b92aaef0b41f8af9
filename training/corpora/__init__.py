"""Labelled posts, from public corpora or a user's own file."""
