"""BPR-FM: a factorization machine trained on pairs."""
