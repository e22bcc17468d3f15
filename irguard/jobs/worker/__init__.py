"""Carries out the jobs. Only workers import this package, since it imports torch."""
