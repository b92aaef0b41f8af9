"""Larger models that label the training text."""
