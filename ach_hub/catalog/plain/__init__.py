"""Reads a plain repository: one that is not laid out like NVIDIA's."""
