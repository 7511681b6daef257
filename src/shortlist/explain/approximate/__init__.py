"""Explanations from a student that imitates a slower explainer, with conformal intervals."""
