"""A whole study from one pipeline, skipping what is up to date."""
