"""Making the extension's workers from a model's parameters, and checking on them."""

import os
from collections.abc import Iterable, Mapping

from w2v._inner import MatrixView, Worker
from w2v._system.cpu_budget import cpu_ceiling
from w2v._system.messages import Message
from w2v._training.merging import MatrixPlan
from w2v._training.parameters import DOCUMENTS, NODES, SUBWORDS, TARGETS, WORDS, Parameters
from w2v._training.sharing import choose_sharing
from w2v._training.weights import Weights

# These two fitted numbers estimate the fraction of its error that a buffered word corrects while it
# is in the window (`write_back` in _core/matrix.pxi). Each pair corrects this much, times the rate.
_OVERLAP_DAMPING_PER_PAIR = 0.25
# Steps shrink as the error does. A larger fraction would cancel what similar words learn together.
_MAX_OVERLAP_DAMPING = 0.25


def running_workers(workers: int) -> int:
    """Return how many unsynchronised workers to run. More than the cores would only cost time.

    Tests set W2V_INTERLEAVE=1 to run them all, in turns, as if each had a core.
    """
    return workers if os.environ.get("W2V_INTERLEAVE") == "1" else min(workers, cpu_ceiling())


def make_views(
    parameters: Parameters,
    plans: Mapping[str, MatrixPlan] | None = None,
    replacements: Mapping[str, Weights] | None = None,
    inferring: bool = False,
) -> dict[str, MatrixView]:
    """Return the matrices as one worker sees them.

    Args:
        parameters: The model.
        plans: The plans of the matrices that have local rows or are replicas.
        replacements: Arrays to train in place of some of the model's.
        inferring: Whether to freeze every matrix but the documents.
    """
    weights = {**parameters.weights, **(replacements or {})}
    views: dict[str, MatrixView] = {}
    # The words come last, since their view refers to the subwords' view.
    for name in sorted(weights, key=lambda name: name == WORDS):
        subwords = None
        if name == WORDS and parameters.subword_lists is not None:
            subwords = (*parameters.subword_lists, parameters.gradient_scales, views[SUBWORDS])
        views[name] = MatrixView(
            weights[name],
            multipliers=parameters.rate_multipliers.get(name),
            plan=plans.get(name) if plans else None,
            frozen=inferring and name != DOCUMENTS,
            subwords=subwords,
        )
    return views


def make_worker(
    parameters: Parameters,
    views: Mapping[str, MatrixView],
    rate: float,
    *,
    exact_loss: bool = False,
    inferring: bool = False,
) -> Worker:
    """Return a worker on its own `views`, for learning rates up to `rate`."""
    architecture = parameters.architecture
    predictions, outputs = architecture.predictions_per_word, parameters.outputs_per_prediction
    sharing = choose_sharing(parameters, rate, inferring)
    overlap_damping = _OVERLAP_DAMPING_PER_PAIR * predictions * outputs
    worker = Worker(
        parameters.vocab.native,
        views[WORDS],
        views.get(DOCUMENTS),
        views.get(NODES),
        views.get(TARGETS),
        combine=architecture.combine,
        window=architecture.window,
        shrink_windows=architecture.shrink_windows,
        negative=architecture.negative,
        tag_slots=architecture.tag_slots,
        tile_inputs=sharing.tile_inputs,
        cursors=sharing.cursors,
        reuse=sharing.reuse,
        spacing=sharing.spacing,
        overlap_damping=min(overlap_damping, _MAX_OVERLAP_DAMPING / max(rate, 1e-9)),
        exact_loss=exact_loss,
        padding=parameters.padding,
    )
    worker.count_uses(predictions * outputs)
    return worker


def check_divergence(workers: Iterable[Worker], alpha: float) -> None:
    """Raise an error if any worker's latest loss shows that training has diverged."""
    if any(worker.has_diverged() for worker in workers):
        cause = "Training diverged: the rate is too high, or the weights were not finite."
        raise FloatingPointError(Message(cause, f"Start again with less than {{alpha={alpha:g}}}."))
