"""Measure a model on labelled posts. Nothing here needs torch."""
