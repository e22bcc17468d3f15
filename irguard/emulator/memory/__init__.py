"""Global memory and LDS, and how an operation reaches their bytes."""
