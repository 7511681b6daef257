"""Ordering cases, and what to expect of the top of the list."""
