"""Turns flags, experiment files and keywords into validated settings and a grid of runs."""
