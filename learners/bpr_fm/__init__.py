"""BPR-FM: a factorization machine trained on pairs, by Bayesian personalised ranking."""
