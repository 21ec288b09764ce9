"""Two one-core MPI ranks over a slow link beside one, with the bytes that they exchange.

The ranks run in network namespaces on this machine, joined by a link whose rate is limited.
That needs Linux, root, iproute2 and Open MPI. A small vocabulary and many epochs stand for a
long corpus.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from corpus import default_corpus
from train import MODES, word_quality

from w2v import Word2Vec

SPACES = [f"w2v-{os.getpid()}-{rank}" for rank in range(2)]
ADDRESSES = ["10.99.0.1", "10.99.0.2"]


def shell(command):
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout


@contextmanager
def linked_namespaces(rate):
    with ExitStack() as stack:
        for space in SPACES:
            shell(f"ip netns add {space}")
            stack.callback(shell, f"ip netns delete {space}")
        shell(f"ip link add wire netns {SPACES[0]} type veth peer name wire netns {SPACES[1]}")
        for space, address in zip(SPACES, ADDRESSES, strict=True):
            shell(f"ip -n {space} address add {address}/24 dev wire")
            shell(f"ip -n {space} link set wire up")
            shell(f"ip -n {space} link set lo up")
            shell(f"tc -n {space} qdisc add dev wire root tbf rate {rate} burst 128kb latency 50ms")
        yield


def bytes_sent():
    return json.loads(shell(f"ip -n {SPACES[0]} -s -j link show wire"))[0]["stats64"]["tx"]["bytes"]


def launch(ranks, job):
    """Run the ranks, and return what rank 0 measured."""
    with tempfile.TemporaryDirectory() as folder:
        agent = Path(folder, "agent")  # mpirun calls this as it would call ssh.
        agent.write_text(f'#!/bin/sh\nshift\nexec ip netns exec {SPACES[1]} sh -c "$*"\n')
        agent.chmod(0o700)
        command = shlex.split(
            f"ip netns exec {SPACES[0]} mpirun --allow-run-as-root --bind-to none -n {ranks} "
            f"--host {','.join(ADDRESSES[:ranks])} --mca pml ob1 --mca btl tcp,self"
        )
        command += ["--mca", "plm_rsh_agent", str(agent), sys.executable, __file__, "--job"]
        done = subprocess.run([*command, json.dumps(job)], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def train(job):
    from mpi4py.MPI import COMM_WORLD

    start = time.perf_counter()
    model = Word2Vec(**job, workers=1, comm=COMM_WORLD)
    seconds, words = time.perf_counter() - start, model.corpus_total_words * model.epochs
    if COMM_WORLD.rank == 0:
        print(json.dumps([seconds, words, word_quality(model)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=list(MODES)[:4], default="sg")
    parser.add_argument("--corpus")
    parser.add_argument("--rate", default="1gbit")
    parser.add_argument("--words", type=int, default=20_000, help="in the vocabulary")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--job", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        return train(options.job)
    job = {"corpus_file": os.path.abspath(options.corpus or default_corpus())}
    job |= {"max_final_vocab": options.words, "epochs": options.epochs, **MODES[options.mode][1]}
    times = []
    with linked_namespaces(options.rate):
        for ranks in (1, 2):
            before = bytes_sent()
            seconds, words, quality = launch(ranks, job)
            sent, scores = bytes_sent() - before, [f"{k} {v:.3f}" for k, v in quality.items()]
            print(
                f"{ranks}: {seconds:.1f} s; rank 0 sent {sent / 1e6:.0f} MB, "
                f"{sent / (words / ranks):.2f} bytes for each of its words; {', '.join(scores)}",
                flush=True,
            )
            times.append(seconds)
    print(f"two ranks are {times[0] / times[1]:.2f} times as fast as one")


if __name__ == "__main__":
    main()
