"""What the runs of an experiment add up to, and how sure that is."""
