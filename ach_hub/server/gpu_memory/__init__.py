"""Keeps a learner's libraries within their share of a GPU's memory, and helps them free some."""
