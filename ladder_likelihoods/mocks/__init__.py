"""Mock catalogues, from a curve or from a fiducial cosmology."""
