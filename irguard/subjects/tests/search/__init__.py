"""The search from a test: each trial runs the test function again, in a fork, with something changed."""
