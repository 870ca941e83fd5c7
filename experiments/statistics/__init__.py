"""Means, confidence intervals and paired tests, computed from the runs in a result folder."""
