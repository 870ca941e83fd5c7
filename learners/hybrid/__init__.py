"""A learner for logs that combines factors, counts and recency."""
