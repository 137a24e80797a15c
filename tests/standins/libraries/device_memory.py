"""The caching allocator that the stand-ins for CuPy and PyTorch share, on the stand-in for CUDA."""

import ctypes
import weakref

CARD_BYTES = 23034 * 2**20


class Array:
    pass


class Pool:
    def __init__(self, error, limit=0):
        self.cuda, self.error, self.limit = ctypes.CDLL("libcuda.so.1"), error, limit
        self.cuda.cuInit(0)
        self.used, self.cached = 0, []

    def allocate(self, size):
        self.free_all_blocks()
        block = ctypes.c_void_p()
        is_over = self.limit and self.used + size > self.limit
        if is_over or self.cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(size)):
            raise self.error(f"Out of memory allocating {size:,} bytes")
        self.used += size
        weakref.finalize(array := Array(), self._keep, block, size)
        return array

    def set_limit(self, size):
        self.limit = size

    def get_limit(self):
        return self.limit

    def free_bytes(self):
        return sum(size for _, size in self.cached)

    def free_all_blocks(self):
        while self.cached:
            self.cuda.cuMemFree_v2(self.cached.pop()[0])

    def _keep(self, block, size):
        self.used -= size
        self.cached.append((block, size))
