"""Turning files into tables and matrices."""
