"""Cosmic calibration (Habib 2010): a design, principal components, and a Gaussian process for each weight."""
