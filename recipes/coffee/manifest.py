"""Prints a manifest of the recordings in a clone of the coffee benchmark's repository."""

import json
import sys
from pathlib import Path

data = Path(sys.argv[1], "data").resolve()
labels = data / "label/label.json"
if not labels.is_file():
    sys.exit(f"{labels}: missing; set COFFEE_DIR to a clone of the benchmark's repository")
for name, meaning in json.loads(labels.read_bytes()).items():
    print(json.dumps({"id": name, "audio": str(data / "speech/clean" / name), **meaning}))
