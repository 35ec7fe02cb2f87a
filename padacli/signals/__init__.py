"""The values that travel: recordings and trials, with their channels and positions."""
