"""Run the servers, roll model versions out and back, and refresh them."""
