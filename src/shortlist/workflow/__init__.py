"""What the command line does, as functions: fit a model file, rank cases, write the report."""
