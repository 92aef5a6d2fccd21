"""Size tables: reading, writing, scales and simulation. Nothing here imports torch."""
