"""Stands in for a PyTorch before 2.10, which has no variable for its limit."""

from . import cuda

int8 = "int8"


def empty(size, dtype, device):
    return cuda.pool().allocate(size)
