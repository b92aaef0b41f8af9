"""The client of Triton."""
