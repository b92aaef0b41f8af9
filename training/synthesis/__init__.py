"""Make what a model learns from: lessons, their variations, and posts from templates."""
