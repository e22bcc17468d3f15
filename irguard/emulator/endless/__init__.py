"""Proves that a loop never ends, from a few of its rounds."""
