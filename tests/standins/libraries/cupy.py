"""Stands in for CuPy's memory pool. It reads its variable once, at first use."""

import functools
import os

from device_memory import Pool


class OutOfMemoryError(MemoryError):
    pass


@functools.cache
def get_default_memory_pool():
    return Pool(OutOfMemoryError, int(os.environ.get("CUPY_GPU_MEMORY_LIMIT", 0)))


def empty(size, dtype):
    return get_default_memory_pool().allocate(size)
