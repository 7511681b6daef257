"""Shapley values: the Explainer, its routes and their kernels."""
