"""Turns Markdown and reStructuredText pages into HTML, which Lab sanitises before it shows it."""
