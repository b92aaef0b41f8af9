"""Corpora, the trainer, export and evaluation."""
