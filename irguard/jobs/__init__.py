"""What the parent can ask of a worker: each request beside its result. Safe to import in the parent."""
