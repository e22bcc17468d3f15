"""The search for the sizes, indices and data that break an entry. It runs in a worker."""
