"""Paired tests over subjects, of runs and of tables from elsewhere."""
