"""The native engine's C, and the library that is built from it on first use."""
