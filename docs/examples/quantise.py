import torch


def quantise(audio, level, uniform):
    """Round to `level` bits, with dither."""
    step = 2 ** (1 - level[:, None])
    return torch.floor(audio / step + uniform) * step
