"""The agent and its policy, on a runtime that any stage of the stream can use."""
