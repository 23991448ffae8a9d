"""What this machine offers, found without loading torch."""

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import TypedDict


class Hardware(TypedDict):
    cpu: str
    cpu_bf16: bool  # has bfloat16 instructions; without them, bf16 is slower than fp32
    gpus: list[str]
    gpu_bf16: bool


def describe_hardware() -> Hardware:
    info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = re.search(r"model name\s*: (.*)", info)
    cpu_bf16 = bool(re.search(r"\b(avx512_bf16|amx_bf16)\b", info))
    cards = []
    if shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1"):
        query = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
        listing = subprocess.run(query, capture_output=True, text=True, check=False).stdout
        cards = re.findall(r"^(.*), (\d+)\.\d+$", listing, re.MULTILINE)
    return {
        "cpu": name[1] if name else platform.machine(),
        "cpu_bf16": cpu_bf16,
        "gpus": [card for card, _ in cards],
        "gpu_bf16": all(int(major) >= 8 for _, major in cards) if cards else cpu_bf16,
    }


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
