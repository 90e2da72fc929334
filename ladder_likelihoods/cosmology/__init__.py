"""The background of a Friedmann universe: H(z), distances and the sound horizon."""
