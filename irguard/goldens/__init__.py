"""The golden files: their format, their folder, the evidence in them, and their history in git."""
