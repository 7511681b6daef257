"""Fitted models as plain arrays, and the one way in which any model is called."""
