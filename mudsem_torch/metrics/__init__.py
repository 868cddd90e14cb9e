"""Metrics, on NumPy arrays. They know no model."""
