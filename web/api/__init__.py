"""The HTTP API: madstream's own, and Google's Perspective."""
