"""Large networks and tissues: the default and SDCN, with Leiden on the same networks.

    python benchmarks/networks.py            # under five minutes on two cores
    python benchmarks/networks.py --scale 0.2

Each row runs in a process of its own. Its peak memory includes the data. Leiden is igraph's, on
modularity; it sees no table and is not told the number of groups, so ARI stands beside ACC.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings

import numpy as np
import scipy.sparse as sp
from inputs import load
from measuring import peak_gigabytes, timed
from sklearn.metrics import adjusted_rand_score

import viewknit as vk


def leiden(views, k):
    import igraph

    edges = np.column_stack(sp.triu(views.graphs[0]).nonzero())
    graph = igraph.Graph(len(views), edges)
    return timed(lambda: np.array(graph.community_leiden("modularity").membership))


METHODS = {
    "FusedClustering": lambda v, k: timed(vk.FusedClustering(k, random_state=0).fit_predict, v),
    "SDCN": lambda v, k: timed(vk.SDCN(k, random_state=0).fit_predict, v),
    "Leiden": leiden,
}
JOBS = (
    ("network", 100_000, ("FusedClustering", "SDCN", "Leiden")),
    ("network", 1_000_000, ("FusedClustering", "Leiden")),
    ("communities", 100_000, ("FusedClustering", "Leiden")),
    ("tissue", 500_000, ("FusedClustering",)),
)


def measure(data, n, method):
    warnings.simplefilter("ignore")
    made = load(f"{data}-{n}")
    views, y = made.views(), made.y
    start = time.process_time()
    labels, seconds = METHODS[method](views, len(np.unique(y)))
    cost = [seconds, time.process_time() - start, peak_gigabytes()]
    print(json.dumps([*cost, vk.metrics.accuracy(y, labels), adjusted_rand_score(y, labels)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="a factor on all sizes")
    parser.add_argument("--measure", nargs=3, metavar=("DATA", "ROWS", "METHOD"))
    arguments = parser.parse_args()
    if arguments.measure:
        measure(*arguments.measure)
        return
    print("| data | method | seconds | CPU seconds | peak GB | ACC | ARI |\n" + "| --- " * 7 + "|")
    for data, size, methods in JOBS:
        for method in methods:
            n = round(size * arguments.scale)
            command = [sys.executable, __file__, "--measure", data, str(n), method]
            row = "| {}, {:,} | {} | {:.1f} | {:.1f} | {:.1f} | {:.3f} | {:.3f} |"
            print(row.format(data, n, method, *json.loads(subprocess.check_output(command))))


if __name__ == "__main__":
    main()
