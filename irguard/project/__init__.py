"""What the commands share: the matrix of entries, the selection, and the workers that do the jobs."""
