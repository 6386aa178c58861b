"""Letters to train and measure on: real ones from photographs, and synthetic ones from fonts."""
