"""Flavors, workers and the cache: the only code that touches FlyDSL's internals."""
