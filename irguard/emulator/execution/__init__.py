"""Starts the workgroups of a launch in batches, and chooses which lanes run next."""
