"""What a run is checked for at set-up."""
