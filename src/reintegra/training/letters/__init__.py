"""Training the letters networks."""
