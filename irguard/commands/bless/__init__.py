"""`irguard bless`: checks each entry, and records its golden."""
