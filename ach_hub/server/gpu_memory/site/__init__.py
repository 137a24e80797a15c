"""This folder is on a learner's PYTHONPATH, so Python runs its `sitecustomize` at every start."""
