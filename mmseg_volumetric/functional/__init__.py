"""The maths, as pure tensor functions that work in plain PyTorch."""
