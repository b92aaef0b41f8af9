"""Kafka, Triton and an agent as local processes."""
