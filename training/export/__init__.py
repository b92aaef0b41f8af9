"""Turn a trained network into a version folder."""
