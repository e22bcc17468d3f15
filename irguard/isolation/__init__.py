"""Runs jobs in a tree of forked workers, and caches their results. It knows no compiler."""
