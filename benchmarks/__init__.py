"""Speed and memory beside Detoxify: `python -m benchmarks FILE`."""
