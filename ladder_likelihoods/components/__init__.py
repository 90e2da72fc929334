"""Cobaya theories and likelihoods: thin classes around the science in the other folders."""
