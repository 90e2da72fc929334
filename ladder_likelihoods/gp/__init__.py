"""Gaussian processes (Habib 2010; Rasmussen & Williams 2006), for the curve, for w(z) and for the emulator."""
