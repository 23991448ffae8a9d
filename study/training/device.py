"""Set up this thread to run a model."""

import torch


def prepare_device(threads: int, gpu: bool) -> str:
    """Returns the device to use."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's moments decay into the range where CPUs crawl
    if not (gpu and torch.cuda.is_available()):
        return "cpu"
    torch.backends.cudnn.allow_tf32 = False  # so that fp32 means the same as on a CPU
    return "cuda"
