"""From an impression log to a decision: click models, estimates, and plans for a live test."""
