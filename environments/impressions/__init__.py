"""Click models, and a world simulated from an impression log (pages shown, with their clicks)."""
