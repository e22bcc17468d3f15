"""What changed between two versions of a kernel, and its renderings as text, Markdown and HTML."""
