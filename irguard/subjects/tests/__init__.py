"""Pinned tests as a subject, and the pytest plugin that fails a test for its findings."""
