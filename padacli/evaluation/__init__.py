"""Scores, noise and paired statistics."""
