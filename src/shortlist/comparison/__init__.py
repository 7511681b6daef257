"""Compare models by where they disagree (Legretto, Buono and Costabile, 2019)."""
