"""The CUDA engine's agreement and speed: `python -m benchmarks.cuda [FILE]`."""
