"""What this machine offers, found without loading torch."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Hardware:
    cpu: str
    cpu_bf16: bool  # has bfloat16 instructions; without them, bf16 is slower than fp32
    gpus: list[str]
    gpu_bf16: bool


@cache
def _cpu_info() -> str:
    return Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""


def cpu_name() -> str:
    name = re.search(r"model name\s*: (.*)", _cpu_info())
    return name[1] if name else platform.machine()


def describe_hardware() -> Hardware:
    cpu_bf16 = bool(re.search(r"\b(avx512_bf16|amx_bf16)\b", _cpu_info()))
    cards = []
    if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        query = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
        listing = subprocess.run(query, capture_output=True, text=True, check=False).stdout
        cards = re.findall(r"^(.*), (\d+)\.\d+$", listing, re.MULTILINE)
    gpu_bf16 = all(int(major) >= 8 for _, major in cards) if cards else cpu_bf16
    return Hardware(cpu_name(), cpu_bf16, [card for card, _ in cards], gpu_bf16)


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
