"""The places where servers run. Each back end is one folder and one entry point."""
