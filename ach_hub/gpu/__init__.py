"""Which GPUs there are, and who holds them."""
