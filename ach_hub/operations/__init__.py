"""What a command does with a whole hub: run it, check it, back it up and release images."""
