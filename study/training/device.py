"""Set up this thread to run a model."""

import ctypes
import platform

import torch

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def prepare_device(threads: int, gpu: bool) -> str:
    """Returns the device to use."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments decay into the range where CPUs crawl
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each step hands its memory back to the system, and the next faults it in again.
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 1 << 30)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
    if not (gpu and torch.cuda.is_available()):
        return "cpu"
    torch.backends.cudnn.allow_tf32 = False  # so that fp32 means the same as on a CPU
    return "cuda"
