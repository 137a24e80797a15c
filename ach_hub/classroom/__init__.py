"""The parts of a hub put together, and what people do with them."""
