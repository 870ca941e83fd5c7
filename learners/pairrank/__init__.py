"""PairRank: a pairwise logistic regression that explores only where it is unsure of the order."""
