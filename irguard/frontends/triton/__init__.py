"""Triton and Gluon, which compile as they always do, for a driver that launches nothing."""
