"""The file that each shard of a CI matrix writes, and what makes such files one whole run."""
