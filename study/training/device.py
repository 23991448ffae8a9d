"""Set up this thread to run a model."""

import ctypes
import platform

import torch

from study.errors import UnusableGpu

# Left alone, glibc hands each step's memory back to the system and the next step faults it in
# again: a fifth of a small model's time. These are mallopt's options, by their numbers.
KEEP_MEMORY = {
    -1: 1 << 30,  # M_TRIM_THRESHOLD
    -2: 64 << 20,  # M_TOP_PAD, which keeps the heaps of threads other than the first
    -3: 32 << 20,  # M_MMAP_THRESHOLD
}


def prepare_device(threads: int, gpu: bool) -> str:
    """Returns the device to use. This changes the whole process, so it must be our own."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments decay into the range where CPUs crawl
    if platform.libc_ver()[0] == "glibc":
        for option, size in KEEP_MEMORY.items():
            ctypes.CDLL(None).mallopt(option, size)
    return choose_device(gpu)


def choose_device(gpu: bool = True) -> str:
    """A GPU if one is wanted and torch can use it."""
    return "cuda" if gpu and torch.cuda.is_available() and not gpu_fault() else "cpu"


def require_gpu() -> None:
    if fault := gpu_fault():
        raise UnusableGpu(f"torch cannot use the GPU: {fault}")


def gpu_fault() -> str | None:
    """Why torch cannot compute on a GPU, in its own words: driver, architecture or memory."""
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
        torch.ones(8, 8, device="cuda").matmul(torch.ones(8, device="cuda")).sum().item()
    except (RuntimeError, AssertionError) as error:  # a build without CUDA asserts
        return str(error).strip().splitlines()[0]
    torch.backends.cudnn.allow_tf32 = False  # so that fp32 means the same as on a CPU
    return None
