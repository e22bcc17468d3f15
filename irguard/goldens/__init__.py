"""The golden files: their format, their folder, the evidence in them, their history in git, and migrations."""
