"""Scores on clean and degraded test trials, controls, and predictions for new recordings."""
