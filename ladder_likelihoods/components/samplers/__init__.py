"""The samplers, as thin callers of sampling/."""
