"""From one recording to filtered epochs. Nothing here is fitted to the data."""
