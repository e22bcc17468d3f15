"""`irguard init`, and the example suite that it writes."""
