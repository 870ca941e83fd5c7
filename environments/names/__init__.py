"""Worlds in which each request ranks a whole catalogue. A *name* is any item, as in Nameling."""
