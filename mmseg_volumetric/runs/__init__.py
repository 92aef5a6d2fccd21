"""A run folder of `fit`, and what is read from it without its model."""
