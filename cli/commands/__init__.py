"""A module for each command: `main`, and `add_arguments` if it takes more than settings."""
