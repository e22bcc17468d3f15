"""`irguard diff`: gathers the old and the new side of each entry for the drift report."""
