"""What the stand-in for NVML reports: its cards, and the jobs on them."""

from pathlib import Path

CARDS = [f"GPU-{digit * 8}-0000-1111-2222-333333333333" for digit in "ab"]  # as CUDA names them
TWO_GPUS = "GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\nGPU-bbbb -1 0 23034 0 0 - NVIDIA L4\n"
ONE_GPU = "GPU-aaaa -1 0 23034 0 0 - NVIDIA L4\n"
MIG = """\
GPU-aaaa -1 0 23034 512 4242 - NVIDIA L4
GPU-bbbb -1 0 81920 0 0 m NVIDIA A100
MIG-b000 1 0 9728 0 0 - NVIDIA A100 MIG 1g.10gb
MIG-b003 1 3 40192 0 0 - NVIDIA A100 MIG 3g.40gb
"""


def jobs(gpus, *rows):
    """Each is (line of the GPU, pid, MiB, load)."""
    draft = Path(f"{gpus['FAKE_NVML']}.new")
    draft.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    draft.replace(f"{gpus['FAKE_NVML']}.jobs")


def h100s(count):
    """Cards GPU-0, GPU-1 and so on."""
    return "".join(f"GPU-{n} -1 0 81559 0 0 - NVIDIA H100 80GB HBM3\n" for n in range(count))
