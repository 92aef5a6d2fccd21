"""The inputs, peers and rows of benchmarks/commands.py."""
