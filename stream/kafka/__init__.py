"""Clients of Kafka and of its Schema Registry."""
