"""What the Docker back end asks of an engine."""
