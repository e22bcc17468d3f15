"""The settings, the matrix of entries, and one module for each command."""
