"""From a post's text to windows of tokens, and from toxic tokens back to spans of that text."""
