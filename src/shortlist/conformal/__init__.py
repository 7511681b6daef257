"""Nonconformity scores, p-values and the conformal classifier."""
