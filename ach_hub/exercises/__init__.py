"""Finds a lesson's exercises, learns their key from its solution, and judges answers."""
