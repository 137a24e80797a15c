"""The operator's page and its API, and the jobs that keep their figures."""
