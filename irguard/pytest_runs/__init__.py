"""Judges the tests of `pytest --irguard-emulate` as a whole, for pytest's summary and for `irguard merge`."""
