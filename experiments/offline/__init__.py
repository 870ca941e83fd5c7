"""Learning from a whole log at once: the 2013 challenge, and saved models."""
