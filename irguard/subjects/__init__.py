"""Suites and pinned tests behind one protocol, and the running of tests and scripts."""

PINNED = "irguard-pinned"
"""The name of a plugin which shows that this pytest runs in one of irguard's workers."""
