"""Nsight streamers: what one is, its life cycle, and the relay that carries its video."""
