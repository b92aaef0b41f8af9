"""The papers' classifiers."""
