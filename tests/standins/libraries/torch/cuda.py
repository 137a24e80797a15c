import contextlib
import os

from device_memory import CARD_BYTES, Pool

_pools, _queued, _current = [], [], [0]
_lazy_call = _queued.append


class OutOfMemoryError(RuntimeError):
    pass


def pool():
    if not _pools:
        assert "per_process" not in os.environ.get("PYTORCH_CUDA_ALLOC_CONF", "")
        _pools.append(Pool(OutOfMemoryError))
        for call in _queued:  # In PyTorch too, an error here is the first allocation's.
            call()
    return _pools[0]


def is_initialized():
    return bool(_pools)


def device_count():
    return int(os.environ.get("FAKE_TORCH_DEVICES", 1))


def current_device():
    return _current[0]


@contextlib.contextmanager
def device(index):
    before, _current[0] = _current[0], index
    try:
        yield
    finally:
        _current[0] = before


def set_per_process_memory_fraction(fraction, device):
    if not 0 <= fraction <= 1:
        raise ValueError(f"A fraction of {fraction} is out of range.")
    _current[0] = device  # Older versions of PyTorch switch to the device, and stay there.
    pool().set_limit(int(fraction * CARD_BYTES))


def memory_allocated():
    return pool().used


def memory_reserved():
    return pool().used + pool().free_bytes()


def empty_cache():
    pool().free_all_blocks()
