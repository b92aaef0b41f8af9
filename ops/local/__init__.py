"""Kafka, Triton, an agent and the review page as local processes."""
