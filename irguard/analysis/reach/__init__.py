"""Reach: how far address arithmetic can go before it wraps. It is read from the IR, and nothing is run."""

from irguard.analysis.reach.limits import overflows_by_data, overflows_by_parameter, reach_by_parameter, reach_of

__all__ = ["overflows_by_data", "overflows_by_parameter", "reach_by_parameter", "reach_of"]
