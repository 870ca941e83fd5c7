"""Saving a trained learner to a file, and restoring it in the same world or another."""
