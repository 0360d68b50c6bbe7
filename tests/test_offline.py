import os
import subprocess
import sys
from pathlib import Path

import evenhand as eh

# Python runs this in every process, workers too.
WATCH = """
import sys

def block(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        with open("attempts", "a") as log:
            print(event, arguments, file=log)
        raise OSError("sockets are blocked")

sys.addaudithook(block)
"""
STRAY = "[codecarbon]\nsave_to_api = true\napi_endpoint = http://127.0.0.1:9\napi_key = k\n"


def test_the_whole_audit_never_tries_to_connect(loans, folder):
    Path("sitecustomize.py").write_text(WATCH)
    Path(".codecarbon.config").write_text(STRAY + "save_to_prometheus = true\nexperiment_id = e\n")
    env = os.environ | {
        "PYTHONPATH": str(folder),
        "HOME": str(folder),
        "MPLCONFIGDIR": str(folder / "mpl"),
    }
    env |= {"CODECARBON_SAVE_TO_API": "true", "CODECARBON_API_ENDPOINT": "http://127.0.0.1:9"}
    line = "audit loans.csv --target repaid -s sex --model tree(tune=True) --jobs 2 --out run"
    subprocess.run([sys.executable, "-m", "evenhand", *line.split()], env=env, check=True)
    assert eh.load_report("run").tables["cost"].kwh.item() > 0
    assert not Path("attempts").exists()
    control = "import socket; socket.create_connection(('127.0.0.1', 9))"
    subprocess.run([sys.executable, "-c", control], env=env, capture_output=True)
    assert Path("attempts").exists()
