"""Speed as ratios to peers, each measured on one core within one run."""
