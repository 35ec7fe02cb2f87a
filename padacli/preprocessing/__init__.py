"""Filter, cut, split, clean and standardise."""
