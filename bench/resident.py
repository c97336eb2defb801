"""A process's memory, from Linux's /proc."""

from pathlib import Path


def memory_mb(pid: int | str, kind: str = "VmRSS") -> float:
    """VmRSS is what a process holds, VmHWM the most that it has held, and VmSize its address space."""
    line = next(
        line for line in Path(f"/proc/{pid}/status").read_text().splitlines() if line.startswith(kind)
    )
    return int(line.split()[1]) / 1024
