"""The records of a start, and the interface that a back end fills."""
