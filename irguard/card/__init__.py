"""The GPU that torch seems to have when there is none, and the recording of what code does with it.

This is the only package that uses torch's private names.
"""
