import os

from device_memory import CARD_BYTES, Pool

_pools, _queued = [], []
_lazy_call = _queued.append


class OutOfMemoryError(RuntimeError):
    pass


def pool():
    if not _pools:
        assert "per_process" not in os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "")
        _pools.append(Pool(OutOfMemoryError))
        for call in _queued:
            call()
    return _pools[0]


def is_initialized():
    return bool(_pools)


def device_count():
    return 1


def set_per_process_memory_fraction(fraction, device):
    pool().set_limit(int(fraction * CARD_BYTES))


def memory_allocated():
    return pool().used


def memory_reserved():
    return pool().used + pool().free_bytes()


def empty_cache():
    pool().free_all_blocks()
