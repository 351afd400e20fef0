"""The software and hardware on which a fold is fitted."""

import os
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

_PACKAGES = ("pelara", "numpy", "scipy", "scikit-learn", "numba", "pandas", "snakemake")


@cache
def environment() -> dict[str, dict[str, str]]:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "hardware": {
            "processor": _processor(),
            "cores": str(os.cpu_count()),
            "memory": f"{memory / 2**30:.0f} GiB",
            "system": f"{platform.system()} {platform.machine()}",
        },
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
