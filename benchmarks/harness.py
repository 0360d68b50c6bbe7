"""What the benchmarks share: the peers' environment, capped runs, and Markdown tables."""

import os
import platform
import resource
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
PEERS = HERE.parent / ".venv-peers"
MEMORY_CAP = 12 * 2**30
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def peer_python():
    """The peers' interpreter; their environment is made on first use."""
    python, wanted = PEERS / "bin" / "python", HERE / "peer-requirements.txt"
    installed = PEERS / wanted.name
    if not installed.exists() or installed.read_text() != wanted.read_text():
        subprocess.run([sys.executable, "-m", "venv", PEERS], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
        installed.write_text(wanted.read_text())
    return python


def start(command, env=None, **options):
    """Start a process under the memory cap. The caller waits for it, with a timeout."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    return subprocess.Popen(command, env=os.environ | (env or {}), preexec_fn=cap, **options)


def machine():
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"


def markdown(headers, rows):
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
