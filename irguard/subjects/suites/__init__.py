"""Suites as a subject."""
