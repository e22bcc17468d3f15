"""The release. A checkout that was never installed has no metadata that would say."""

VERSION = "0.3.0"
