"""Measurements against the tools that an operator would otherwise use."""
