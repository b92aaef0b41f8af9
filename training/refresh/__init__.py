"""Fine-tune a version on moderators' reviews."""
