"""Peaks and samples of a log-posterior, as plain functions. Nothing here knows Cobaya."""
