"""Reads tutorials, lessons and syllabi from Git trees."""
