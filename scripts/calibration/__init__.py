"""Compares the model with measured times, and fits a chip's parameters to them."""
