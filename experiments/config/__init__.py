"""Settings, SPECs and experiment files, and the grid of runs that they expand to."""
