"""The likelihoods, each with its defaults and its papers."""
