"""Read impression logs, which say what was shown, where, and what of it was clicked."""
