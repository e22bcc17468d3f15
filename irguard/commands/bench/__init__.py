"""`irguard bench`: times the goldens' code against the working tree's."""
