"""Probes: trials that stop at one call of a wrapper, and repeat it in ways that need no reference."""
