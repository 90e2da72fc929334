"""The physics and statistics of each probe, as plain functions on arrays."""
