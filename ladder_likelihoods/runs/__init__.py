"""Making a run, and the Result in which it ends."""
