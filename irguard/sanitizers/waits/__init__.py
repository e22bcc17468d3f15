"""Finds LDS that is used while a copy into it may be in flight."""
