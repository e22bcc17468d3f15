"""Buffers, poison and comparison: the numeric gate, the same for every device."""
