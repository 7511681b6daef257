"""A simulated inland fleet, for the demo, tests and benchmarks."""
