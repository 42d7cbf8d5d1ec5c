"""Reading a large CSV, against pyarrow's own reader.

    python benchmarks/reading.py                 # 50 MB and 500 MB
    python benchmarks/reading.py --megabytes 5 50

Each reading runs in a fresh process, after its imports, on a file in the page cache. pyarrow
returns its own table; viewknit goes on to one validated row-major array with ids. Exits 1 if the
largest file takes over 1.5 times pyarrow's time, or if cost per megabyte grows by half.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from benchmarks.measuring import peak_gigabytes

BLOCK_VALUES = 500_000


def generate(path, megabytes, columns):
    rng, rows, start = np.random.default_rng(0), max(1, BLOCK_VALUES // columns), 0
    names = ["id", *(f"gene{column}" for column in range(columns))]
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            ids = [f"sample{row}" for row in range(start, start + rows)]
            table = pa.table([ids, *rng.normal(size=(columns, rows)).round(6)], names)
            options = pyarrow.csv.WriteOptions(include_header=start == 0)
            pyarrow.csv.write_csv(table, file, options)
            start += rows


def measure(reader, path):
    if reader == "viewknit":
        import viewknit as vk

        read = vk.read
    else:
        read = pyarrow.csv.read_csv
    small = path.with_name("small.csv")
    small.write_text("id,x\na,1.5\nb,2.5\n")
    read(small)
    before, start, cpu = peak_gigabytes(), time.perf_counter(), time.process_time()
    read(path)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(json.dumps([seconds, cpu, 1e3 * (peak_gigabytes() - before)]))


def best_of(repeats, reader, path):
    command = [sys.executable, __file__, "--measure", reader, str(path)]
    return min(json.loads(subprocess.check_output(command)) for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        return measure(given.measure[0], Path(given.measure[1]))

    print(f"{'MB':>5} {'reader':<9}{'seconds':>8}{'CPU s':>8}{'peak MB':>9}{'time ratio':>12}")
    per_megabyte = []
    for megabytes in sorted(given.megabytes):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            generate(path, megabytes, given.columns)
            found = {name: best_of(given.repeats, name, path) for name in ("pyarrow", "viewknit")}
        for name, (seconds, cpu, peak) in found.items():
            ratio = seconds / found["pyarrow"][0]
            print(f"{megabytes:>5} {name:<9}{seconds:>8.2f}{cpu:>8.2f}{peak:>9.0f}{ratio:>12.2f}")
        per_megabyte.append((seconds / megabytes, peak / megabytes))
    growth = np.divide(per_megabyte[-1], per_megabyte[0])
    print(f"per megabyte, largest over smallest: time {growth[0]:.2f}, memory {growth[1]:.2f}")
    return int(ratio > 1.5 or growth.max() > 1.5)


if __name__ == "__main__":
    sys.exit(main())
