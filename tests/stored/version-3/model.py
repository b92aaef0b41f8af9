"""Triton's entry point."""

from madstream.models.backend import TritonPythonModel

__all__ = ["TritonPythonModel"]
