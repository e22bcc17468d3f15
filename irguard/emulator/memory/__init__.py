"""Global memory and LDS, and how an operation finds and moves their bytes."""
