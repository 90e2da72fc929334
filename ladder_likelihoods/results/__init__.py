"""The `Result` in which every run ends: its chains, limits, fit, profiles, problems and expansion history."""
