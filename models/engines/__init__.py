"""What runs the networks: the encoder on a CPU or on CUDA, and the screen."""
