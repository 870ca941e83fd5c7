"""BPR-FM trained on a whole log, and saved as a model that recommends."""
