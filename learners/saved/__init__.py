"""A trained learner in a file, which starts again in its own world or in another."""
