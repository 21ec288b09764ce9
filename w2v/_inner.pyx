"""The training extension, which checks arrays, releases the GIL and trains jobs.

It sees arrays, never a model. A job goes from `Worker.load` to `train_words` (cursors.pxi), and for
each token through `predict` (architectures.pxi) and `train_inputs` (objectives.pxi) to the kernel's
`update` (_kernels/tile.h). The files in _core/ are included and not imported, so that the compiler
can inline across them.

Nothing here relies on the GIL. A worker and its views belong to one thread at a time, and threads
share only read-only tables, the weights and the counts of uses.
"""

cimport cython
from libc.math cimport copysignf, expf, sqrt, sqrtf
from libc.stdint cimport (
    INT32_MAX, INT64_MAX, int16_t, int32_t, int64_t, uint32_t, uint64_t, uintptr_t,
)
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove, memset

import os

import numpy as np

include "_core/kernel.pxi"
include "_core/memory.pxi"
include "_core/draws.pxi"
include "_core/tables.pxi"
include "_core/merging.pxi"
include "_core/matrix.pxi"
include "_core/negatives.pxi"
include "_core/objectives.pxi"
include "_core/state.pxi"
include "_core/window.pxi"
include "_core/architectures.pxi"
include "_core/local_rows.pxi"
include "_core/cursors.pxi"
include "_core/replicas.pxi"
include "_core/spin_wait.pxi"

if os.environ.get("W2V_ISA"):
    use_kernel(os.environ["W2V_ISA"].lower())

MAX_TILE_INPUTS = TILE_INPUTS

cdef enum:
    # Untrained weights have a loss of 0.69 a pair, and overfitted ones up to 1.5 on new texts. Rows
    # that overshoot to this loss may converge again, but they have lost their meaning.
    DIVERGED_LOSS = 4
    # The loss is averaged over at least this many pairs, so that a few surprises do not count.
    DIVERGENCE_PAIRS = 10000


@cython.final
cdef class Worker:
    """One stream of training, with its views of the weights, its current job and its loss.

    A worker belongs to one thread at a time. Other threads may read only its counters.

    Args:
        tables: The vocabulary.
        words: The input rows of words.
        documents: The input rows of tags, or None.
        nodes: The output rows of hierarchical softmax, or None.
        targets: The output rows of negative sampling, or None.
        combine, window, shrink_windows, negative, tag_slots: See `Architecture`.
        tile_inputs, cursors, reuse, spacing: See `Sharing` in _training/sharing.py.
        overlap_damping: The fraction of its error that a buffered row corrects while it is in the
            window, for each unit of the learning rate.
        exact_loss: Whether to compute the logistic loss, and not only its cheap hinge part.
        padding: The word that fills a concatenation beyond the ends of its text.

    Attributes:
        trained_words: The tokens of all its jobs that survived subsampling.
        raw_words: The corpus's tokens in all its jobs. The caller keeps this count, since a
            subclass of a model may change a job's tokens.
    """

    cdef WorkerState* state
    cdef Buffer state_memory, pool_memory, cursor_memory, token_memory, sample_memory
    cdef object owners, job_tags  # These keep alive the arrays that `state` points into.
    cdef bint has_copies
    cdef double checked_loss
    cdef int64_t checked_pairs
    cdef readonly int64_t trained_words
    cdef public int64_t raw_words

    def __init__(
        self, Tables tables not None, MatrixView words not None, MatrixView documents,
        MatrixView nodes, MatrixView targets, *, Combine combine, int32_t window,
        bint shrink_windows, int negative, int32_t tag_slots, int tile_inputs, int cursors,
        int reuse, int spacing, float overlap_damping, bint exact_loss, int64_t padding,
    ):
        if min(window, negative, tag_slots, overlap_damping, reuse - 1, spacing - 1) < 0:
            raise ValueError("A worker's settings may not be negative.")
        self.state_memory, self.pool_memory = Buffer(), Buffer()
        self.cursor_memory, self.token_memory = Buffer(), Buffer()
        self.owners = (tables, words, documents, nodes, targets)
        cdef WorkerState* state = <WorkerState*>self.state_memory.reserve(sizeof(WorkerState))
        cdef OutputLayer* layer = &state.layer
        memset(state, 0, sizeof(WorkerState))

        layer.kernel = chosen_kernel()
        layer.vocab = tables.vocab
        state.words = words.matrix
        if documents is not None:
            state.documents = documents.matrix
        if nodes is not None:
            layer.nodes = nodes.matrix
        if targets is not None:
            layer.targets = targets.matrix
        state.matrices[:] = [
            &state.words, state.words.subwords, &state.documents, &layer.nodes, &layer.targets
        ]

        cdef bint has_subwords = state.words.subwords != NULL
        state.combine, state.window, state.shrink_windows = combine, window, shrink_windows
        state.tag_slots, state.padding = tag_slots, padding
        state.tile_inputs = max(1, min(tile_inputs, TILE_INPUTS))
        # The ring of buffered rows can follow only one cursor.
        state.max_cursors = 1 if has_subwords else max(1, min(cursors, TILE_INPUTS))
        state.overlap_damping_per_rate = overlap_damping
        state.has_multipliers = (
            has_multipliers(&state.documents) or window > 0 and has_multipliers(&state.words)
        )

        cdef int64_t slices = tag_slots + 2 * state.window if combine == CONCATENATE else 1
        layer.tile.size = slices * state.words.size
        layer.tile.outputs, layer.tile.exact_loss = layer.outputs, exact_loss
        layer.tile.frozen_outputs = layer.nodes.frozen or layer.targets.frozen
        check_shapes(state)
        layer.uses_batches = state.max_cursors > 1
        # Mini-batches and subwords request many rows at once, and have more loops to prefetch them.
        layer.max_queued_rows = (
            PREFETCH_CAPACITY - 8 if layer.uses_batches or has_subwords else PREFETCHED_PER_LOOP
        )
        layer.pool.max_open_sets = MAX_OPEN_SETS if layer.uses_batches else 1
        if targets is not None:
            allocate_pool(&layer.pool, self.pool_memory, negative, reuse, spacing)
        layer.sample.pairs_until_next = INT64_MAX
        self.state = state

    # Training

    def load(self, job, uint64_t key, double rate, double final_rate, int64_t words=0):
        """Subsample a job with random numbers from `key`, and train its first `words` tokens.

        `advance` trains the rest. The learning rate goes from `rate` to `final_rate` over the job.
        """
        cdef const int32_t[::1] ids = job.ids
        cdef const int64_t[::1] offsets = job.offsets
        cdef int64_t start = job.start, stop = job.stop, position = job.position
        cdef WorkerState* state = self.state
        cdef SampledTokens* tokens = &state.tokens
        cdef int64_t text, first, end, left_margin, right_margin
        tokens.at = tokens.stop = state.cursor_count = 0
        check_offsets(ids, offsets)
        cdef int64_t texts = offsets.shape[0] - 1
        if not 0 <= start <= stop <= ids.shape[0]:
            raise ValueError("The job's range does not fit its tokens.")
        self.reserve(offsets, self.attach_tags(job, texts), False)
        with nogil:
            if not are_below(ids, state.layer.vocab.size):
                with gil:
                    raise ValueError("The job has ids outside the vocabulary.")
            self.take_copies()
            # The margins' survivors are counted first, since the real pass overwrites them.
            left_margin = subsample(state, &ids[0], 0, start, 0, key, position)
            right_margin = subsample(state, &ids[0], stop, ids.shape[0], 0, key, position)
            tokens.count = tokens.offsets[0] = 0
            for text in range(texts):
                first, end = offsets[text], offsets[text + 1]
                tokens.count = subsample(state, &ids[0], first, end, tokens.count, key, position)
                tokens.offsets[text + 1] = tokens.count
            end = tokens.count - right_margin
            self.trained_words += end - left_margin
            begin_job(state, left_margin, end, random_at(~key, position + start), rate, final_rate)
            train_words(state, words, words)

    def infer(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, uint64_t seed, int epochs,
        double rate, double final_rate,
    ):
        """Fit document row i to text i from scratch, and return how many texts had no known word.

        A row depends only on the seed, the known words of its text and the other weights.
        """
        cdef WorkerState* state = self.state
        cdef int64_t text, empty = 0
        check_offsets(ids, offsets)
        cdef int64_t texts = offsets.shape[0] - 1
        if texts > state.documents.count or not are_below(ids, state.layer.vocab.size):
            raise ValueError("The texts do not fit the vocabulary or the document vectors.")
        # The new document stands in every slot that a concatenation has for tags.
        cdef int64_t slot, slots = max(1, state.tag_slots)
        cdef Buffer buffer = Buffer()
        cdef int64_t* tag_offsets = <int64_t*>buffer.reserve((2 + slots) * sizeof(int64_t))
        cdef int64_t* tags = tag_offsets + 2
        tag_offsets[0], tag_offsets[1] = 0, slots
        state.tokens.tags, state.tokens.tag_offsets = tags, tag_offsets
        state.cursor_count = 0
        self.reserve(offsets, slots, True)
        with nogil:
            for text in range(texts):
                for slot in range(slots):
                    tags[slot] = text
                empty += not infer_text(
                    state, text, &ids[offsets[text]], offsets[text + 1] - offsets[text],
                    seed, epochs, rate, final_rate,
                )
        return empty

    @property
    def idle(self):
        """Whether the current job is finished."""
        return is_finished(self.state)

    @property
    def words_left(self):
        """The number of the current job's tokens that are still to be begun."""
        return self.state.tokens.stop - self.state.tokens.at

    @property
    def loss(self):
        """The loss of all its jobs."""
        return self.state.layer.loss

    @property
    def scored_pairs(self):
        """The number of pairs of an input and an output row that the loss covers."""
        return self.state.layer.scored_pairs

    @property
    def trained_pairs(self):
        """The number of times that an input predicted a word. Combined rows are one input."""
        return self.state.layer.trained_pairs

    def has_diverged(self):
        """Return whether the loss of the latest pairs is far too high, or is not a number."""
        cdef OutputLayer* layer = &self.state.layer
        cdef double loss = layer.loss - self.checked_loss
        cdef int64_t pairs = layer.scored_pairs - self.checked_pairs
        if pairs >= DIVERGENCE_PAIRS:
            self.checked_loss, self.checked_pairs = layer.loss, layer.scored_pairs
        return not loss <= DIVERGED_LOSS * max(pairs, <int64_t>DIVERGENCE_PAIRS)

    # Merging

    def count_uses(self, double pairs_per_word):
        """Count the uses of rows and sample pairs from now on, if any view has a plan.

        `pairs_per_word` is the expected number of scored pairs for each trained token.
        """
        cdef WorkerState* state = self.state
        cdef PairSample* sample = &state.layer.sample
        cdef const Matrix* matrix
        cdef bint has_plan = False
        cdef int64_t counted = 0, words = state.layer.vocab.size
        for matrix in state.matrices:
            has_plan |= matrix != NULL and matrix.counted
            if matrix == &state.words or matrix == &state.layer.targets:
                counted = max(counted, <int64_t>(matrix.first_counted + matrix.counted))
            elif matrix != NULL and matrix != &state.documents and matrix.counted:
                # Any word may use a counted subword or Huffman node.
                counted = words
        if not has_plan:
            return
        state.counted_words = counted = min(counted, words)
        cdef int64_t size = state.words.size, width = state.layer.tile.size
        cdef int64_t rows = SAMPLES + DIRECTIONS + 1, floats = rows * (size + width)
        self.sample_memory = Buffer()
        cdef float* block = <float*>self.sample_memory.reserve((floats + counted + 1) * 4)
        memset(block, 0, (floats + counted + 1) * 4)
        sample.of_inputs.size, sample.of_inputs.partners = size, block
        sample.of_inputs.directions = block + SAMPLES * size
        sample.of_outputs.size, sample.of_outputs.partners = width, block + rows * size
        sample.of_outputs.directions = block + rows * size + SAMPLES * width
        state.word_counts = <uint32_t*>(block + floats)
        state.pairs_per_word = pairs_per_word
        state.interval_divisor = 1

    def merge_asynchronously(
        self, double longest_interval, double progress, double progress_per_word
    ):
        """Merge the local rows at growing intervals, starting at this fraction of the run."""
        cdef WorkerState* state = self.state
        if state.word_counts != NULL:
            state.longest_interval = longest_interval
            state.progress, state.progress_per_word = progress, progress_per_word
            schedule_merge(state)

    def begin_round(self, int64_t words):
        """Forget the sampled pairs, and sample new ones over the next `words` tokens."""
        if self.state.word_counts != NULL:
            self.state.layer.sample.count = 0
            begin_interval(self.state, words)

    def merge(self):
        """Estimate the curvature, and merge every local row.

        The shared counts of uses must then be cleared before any worker trains again.
        """
        cdef Matrix* matrix
        if self.state.word_counts != NULL and self.has_copies:
            with nogil:
                merge_local_rows(self.state, True)
                for matrix in self.state.matrices:
                    if matrix != NULL and matrix.counted:
                        memset(matrix.local_uses, 0, (matrix.local_count + 1) * sizeof(LocalUses))
            self.has_copies = False

    @property
    def interval_divisor(self):
        """The factor by which the worker has shortened its intervals because rows oscillated."""
        return self.state.interval_divisor

    @property
    def sample_count(self):
        """The number of pairs that the worker has sampled."""
        return self.state.layer.sample.count

    def get_sample(self):
        """Return a row for each sampled pair, with its slope, its output and its input."""
        cdef PairSample* sample = &self.state.layer.sample
        count = min(sample.count, SAMPLES)
        return np.hstack([array[:count] for array in sample_arrays(sample)])

    def set_sample(self, pairs):
        """Replace the sampled pairs by rows like `get_sample`'s, and estimate the curvature."""
        cdef PairSample* sample = &self.state.layer.sample
        columns = np.hsplit(pairs, [1, 1 + sample.of_inputs.size])
        for array, new in zip(sample_arrays(sample), columns):
            array[:len(pairs)] = new
        sample.count = len(pairs)
        estimate_curvature(self.state.layer.kernel, sample, self.state.tokens.rate)

    # Preparing a job

    cdef void take_copies(self) noexcept nogil:
        # The thread that trains the local rows copies them, so that their memory is near its core.
        cdef Matrix* matrix
        for matrix in self.state.matrices:
            if matrix != NULL and not self.has_copies:
                copy_local_rows(matrix)
        self.has_copies = True

    cdef reserve(self, const int64_t[::1] offsets, int64_t tags, bint one_at_a_time):
        """Make room for all these texts, or only for the longest, with up to `tags` tags each."""
        cdef WorkerState* state = self.state
        cdef SampledTokens* tokens = &state.tokens
        cdef int64_t i, longest = 1, texts = offsets.shape[0] - 1
        for i in range(texts):
            longest = max(longest, offsets[i + 1] - offsets[i])
        cdef int64_t count = longest if one_at_a_time else offsets[texts]
        # A token takes 20 bytes: a pointer, and one 32-bit entry in each of three arrays.
        tokens.offsets = <int64_t*>self.token_memory.reserve(
            (texts + 2) * 8 + (count + SPARE_POINTERS) * 20
        )
        tokens.rows = <float**>(tokens.offsets + texts + 2)
        tokens.words = <int32_t*>(tokens.rows + count + SPARE_POINTERS)
        tokens.radii = tokens.words + count + 1
        tokens.distinct = tokens.radii + count + 1

        state.max_radius = min(state.window, longest - 1)
        cdef int64_t slots = 2 * state.max_radius + 1 if state.words.subwords != NULL else 0
        cdef int64_t ring_floats = 2 * slots * whole_lines(state.words.size)
        cdef int64_t cursor_floats = lay_out_cursor(state, state.cursors, NULL, tags)
        cdef int64_t floats = ring_floats + state.max_cursors * cursor_floats
        cdef float* block = <float*>self.cursor_memory.reserve(floats * sizeof(float))
        state.ring = block if slots and state.window else NULL
        for i in range(state.max_cursors):
            lay_out_cursor(state, state.cursors + i, block + ring_floats + i * cursor_floats, tags)

    cdef int64_t attach_tags(self, job, int64_t texts) except -1:
        """Check and keep the job's tags, and return the most that one text has."""
        cdef const int64_t[::1] tags, offsets
        cdef int64_t i, most = 0, highest = -1
        if self.state.documents.shared == NULL:
            return 0
        tags, offsets = self.job_tags = job.tags, job.tag_offsets
        if tags is None or offsets is None or offsets.shape[0] != texts + 1:
            raise ValueError("Documents need tags.")
        for i in range(tags.shape[0]):
            highest = max(highest, tags[i])
        if highest >= self.state.documents.count or not are_offsets(offsets, tags.shape[0]):
            raise ValueError("The job's tags do not fit the document vectors.")
        for i in range(texts):
            most = max(most, offsets[i + 1] - offsets[i])
        self.state.tokens.tags, self.state.tokens.tag_offsets = &tags[0], &offsets[0]
        return most


def advance(list workers, int64_t words, int64_t turns=1):
    """Let each worker in turn train `words` tokens, `turns` times or until one finishes its job.

    With a single turn every segment is finished, so no change is left in a buffered row.
    """
    cdef Py_ssize_t i, count = len(workers)
    cdef Buffer buffer = Buffer()
    cdef WorkerState** states = <WorkerState**>buffer.reserve(count * sizeof(WorkerState*))
    cdef bint finished = False
    cdef Worker worker
    cdef int64_t max_segment = min(<object>words * turns, INT64_MAX)
    for i in range(count):
        worker = <Worker?>workers[i]
        states[i] = worker.state
        if not worker.has_copies:
            with nogil:
                worker.take_copies()
    with nogil:
        while turns > 0 and not finished:
            turns -= 1
            for i in range(count):
                train_words(states[i], words, max_segment)
                finished |= is_finished(states[i])


cdef bint infer_text(
    WorkerState* state, int64_t row, const int32_t* ids, int64_t length, uint64_t seed, int epochs,
    double rate, double final_rate,
) noexcept nogil:
    """Fit one document row to a text, and return whether the text has a known word."""
    cdef SampledTokens* tokens = &state.tokens
    cdef int64_t i, known = 0, size = state.documents.size
    cdef float* vector = row_of(&state.documents, row)
    cdef uint64_t key = random_at(seed, 1)
    cdef double epoch_rate
    cdef int epoch
    # The key is a hash of the known words, so that a text gets the same vector in any batch.
    for i in range(length):
        if ids[i] >= 0:
            key = random_at(key, ids[i] + 1)
            known += 1
    for i in range(size):
        vector[i] = <float>(((random_at(key, i) >> 40) / 16777216.0 - 0.5) / size)
    for epoch in range(epochs):
        key = random_at(~key, 1)
        epoch_rate = rate + (final_rate - rate) * epoch / max(1, epochs - 1)
        tokens.offsets[0] = 0
        tokens.count = tokens.offsets[1] = subsample(state, ids, 0, length, 0, key, 0)
        begin_job(state, 0, tokens.count, random_at(key, -1), epoch_rate, epoch_rate)
        train_words(state, INT64_MAX, INT64_MAX)
    return known > 0


cdef bint are_below(const int32_t[::1] ids, int64_t limit) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t highest = -1
    for i in range(ids.shape[0]):
        highest = max(highest, ids[i])
    return highest < limit


cdef check_offsets(const int32_t[::1] ids, const int64_t[::1] offsets):
    if ids is None or offsets is None or not are_offsets(offsets, ids.shape[0]):
        raise ValueError("The job's offsets do not fit its tokens.")


cdef check_shapes(const WorkerState* state):
    cdef const OutputLayer* layer = &state.layer
    cdef int64_t words = layer.vocab.size, width = layer.tile.size
    cdef const Matrix* nodes = &layer.nodes
    cdef const Matrix* targets = &layer.targets
    if (
        state.words.count < words
        or width < 1
        or state.documents.shared != NULL and state.documents.size != state.words.size
        or state.combine == CONCATENATE and (
            not 0 <= state.padding < words or state.words.subwords != NULL
        )
        or nodes.shared != NULL and (
            nodes.count < words or nodes.size != width or layer.vocab.path_offsets == NULL
        )
        or targets.shared != NULL and (
            targets.count < words or targets.size != width or layer.vocab.aliases == NULL
        )
    ):
        raise ValueError(
            "The weight matrices do not fit the vocabulary or each other. After changing the "
            "vocabulary or vector_size by hand, resize all of them to match."
        )
