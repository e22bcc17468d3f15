"""Results and drift reports as text, JSON, Markdown and HTML."""
