"""Worlds that are written as plain classes."""
