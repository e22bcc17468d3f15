"""Finds 32-bit arithmetic that wraps on its way to an address."""
