"""Compiled loops. Each has a naive reference in the tests."""
