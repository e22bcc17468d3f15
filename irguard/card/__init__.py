"""The torch GPU that wrappers see when there is none, and the recording of what they do with it."""
