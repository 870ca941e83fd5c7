"""Worlds in which each request ranks a whole catalogue of names."""
