"""Summaries of chains, and figures."""
