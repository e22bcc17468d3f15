"""Faults from the field in real FlyDSL, each beside its fix. A comment marks the line that must be reported."""
