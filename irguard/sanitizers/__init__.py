"""Observers that find what a numeric test would miss, one module for each kind of finding."""
