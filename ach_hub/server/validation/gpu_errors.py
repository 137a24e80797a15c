"""What CUDA, and the libraries and tools on top of it, say on a machine with no GPU."""

import re

PHRASES = (
    # The runtime and the driver, by name and in words. CuPy, Thrust and RAPIDS pass these on.
    "cudaErrorInsufficientDriver|cudaErrorNoDevice|CUDA_ERROR_NO_DEVICE",
    "CUDA driver version is insufficient|no CUDA-capable device",
    # The driver's libraries and program, which a server with no GPU is not given.
    r"lib(?:cuda|nvidia-ml)\.so\S* cannot open|(?:dlopen|load) \S*lib(?:cuda|nvidia-ml)\.so",
    r"NVML Shared Library Not Found|nvidia-smi: (?:command )?not found",
    "CudaSupportError|CUDA driver library cannot be found",  # Numba
    "Found no NVIDIA driver|No CUDA GPUs are available",  # PyTorch
    "Accelerator Fatal Error: No CUDA device",  # NVIDIA's HPC compilers
)
NO_GPU = re.compile("|".join(PHRASES))
WARNING = re.compile(r"warning\b", re.IGNORECASE)


def found_no_gpu(text: str) -> bool:
    """Whether an error says that there is no GPU. A mere warning doesn't count."""
    return any(NO_GPU.search(line) and not WARNING.search(line) for line in text.splitlines())
