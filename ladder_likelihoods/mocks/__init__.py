"""Mock catalogues from a curve."""
