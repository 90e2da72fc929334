"""Whether a set of data agrees with a curve."""
