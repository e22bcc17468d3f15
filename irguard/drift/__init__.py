"""What changed between two versions of a kernel: the IR diff and the report's model. Pure functions."""
