"""Models that recommend names: BPR-FM trained offline, or any learner at the end of its log."""
