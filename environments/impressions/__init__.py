"""Click models, and the world in which a user who was fitted to an impression log answers."""
