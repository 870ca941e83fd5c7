"""Worlds in which each request is a query with its own few documents."""
