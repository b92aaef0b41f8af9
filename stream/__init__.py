"""Messages, the Faust agent and its clients of Kafka and Triton."""
