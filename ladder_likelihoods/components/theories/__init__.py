"""The theories: the curve, the background and the emulator."""
