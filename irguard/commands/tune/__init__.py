"""`irguard tune`: sweeps a suite's legal tiles over the shapes of its table."""
