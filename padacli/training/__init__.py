"""Fitting decoders to training trials."""
