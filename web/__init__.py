"""The moderators' review page, and the HTTP API for checks before a post is published."""
