"""Observes what cells leave in a kernel. The key, and so every verdict, stays on the hub."""
