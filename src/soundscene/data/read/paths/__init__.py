"""Finding the recordings that label files refer to. Start at `locator`."""
