"""From corpora to a model version. Start with `train.py`."""
