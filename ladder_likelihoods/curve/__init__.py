"""The reconstructed magnitude curve: its basis, its statistics, its geometry and its file."""
