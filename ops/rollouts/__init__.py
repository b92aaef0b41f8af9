"""The model repository, and the roles of its versions."""
