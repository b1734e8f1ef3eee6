"""Runs a command on the stand-in, and says what each of its processes did: CARDS COMMAND..."""

import subprocess
import sys
import tempfile
from pathlib import Path

from . import environment, processes

if len(sys.argv) < 3:
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as scratch:
    records = Path(scratch, "records")
    status = subprocess.run(sys.argv[2:], env=environment(sys.argv[1], records)).returncode
    print(f"\nOn a stand-in {sys.argv[1]}, which computes nothing:", file=sys.stderr)
    for process in processes(records):
        facts = [f"a context on cuda:{card}" for card in process.contexts] or ["no context"]
        if launches := process.launches:
            facts.append(f"{len(launches)} steps of {min(launches)} to {max(launches)} launches")
        facts += sorted(process.attention) + [f"FAULT: {fault}" for fault in process.faults()]
        print(f"  {process.stage or 'the command'}: {'; '.join(facts)}", file=sys.stderr)
        status = status or bool(process.faults())
sys.exit(int(status))
