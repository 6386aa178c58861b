"""Training the paintings networks."""
