"""This machine's own processes and folders as the place where seats run."""
