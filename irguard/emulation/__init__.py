"""Runs code that was written for a real card, and knows nothing of suites, on the emulator."""
