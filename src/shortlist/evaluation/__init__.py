"""How a model would have done: cross-validation by group, or a backtest by time."""
