"""The time and memory of `paperwire train`: python -m benchmarks.training KIND FILE"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import time_command

if __name__ == "__main__":
    _, kind, file = sys.argv
    with tempfile.TemporaryDirectory() as directory:
        print(
            json.dumps(
                {f"train {kind}": time_command("train", kind, file, "-o", Path(directory, kind))._asdict()}
            )
        )
