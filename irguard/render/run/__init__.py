"""A whole run, of a command, of pytest or of a script, as a page, as SARIF and as JSON."""
