"""Passes over a decoded kernel. None of them runs it."""
