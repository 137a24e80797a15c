"""Brings a learner's workspace up to date without costing them anything.

It runs as the learner, inside tutorial images, on the standard library and the `git` program.
"""
