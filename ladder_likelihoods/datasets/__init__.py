"""Readers that return frozen dataclasses, and the short published tables."""
