"""Suites that the tests of the GPU devices run."""
