"""What passes between the parts: events, verdicts, decisions, reviews and errors."""
