"""The race detector. docs/architecture.md explains how its parts fit together."""
