"""Plot words a second against workers, beside gensim, on this machine's real cores."""

import argparse

from corpus import default_corpus
from train import MODES, measure

from w2v import cpu_budget


def main():
    import matplotlib.pyplot as plt

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", default=["sg", "cbow"], help=" ".join(MODES))
    parser.add_argument("--corpus")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--output", default="scaling.png")
    options = parser.parse_args()
    path, cores = options.corpus or default_corpus(), cpu_budget().count
    counts = sorted({cores, *(1 << power for power in range(cores.bit_length()))})
    figure, axes = plt.subplots(1, len(options.modes), squeeze=False, layout="constrained")
    figure.set_size_inches(4.5 * len(options.modes), 3.5)
    for mode, plot in zip(options.modes, axes[0], strict=True):
        for package in ("w2v", "gensim"):
            rates = []
            for workers in counts:
                arguments = {"workers": workers, "epochs": options.epochs}
                rates.append(measure(package, mode, "file", path, arguments, False)["rate"] / 1e6)
                print(f"{mode} {package} {workers} workers: {rates[-1]:.2f}M words/s", flush=True)
            (line,) = plot.plot(counts, rates, marker="o", label=package)
            plot.plot(counts, [rates[0] * n for n in counts], ":", color=line.get_color())
        plot.set(title=mode, xlabel="workers (dotted: perfect scaling)", xticks=counts, ylim=0)
        plot.set_ylabel("million words a second")
        plot.legend()
    figure.savefig(options.output)
    print(f"wrote {options.output}")


if __name__ == "__main__":
    main()
