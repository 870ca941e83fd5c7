"""Off-policy evaluation: judges rankers from an impression log of what was shown and clicked."""
