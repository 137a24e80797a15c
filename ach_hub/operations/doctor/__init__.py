"""`ach-hub doctor`: finds out before class what would go wrong in it."""
