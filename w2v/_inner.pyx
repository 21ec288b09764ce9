"""The training extension: checks buffers, releases the GIL and runs jobs.

It sees arrays, never a model. The parts in _core/ are included, not imported, so that the
compiler can inline across them.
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

MOST_SHARING_INPUTS = TILE_INPUTS


cdef bint are_rows(const int32_t[::1] ids, int64_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t highest = -1
    for i in range(ids.shape[0]):
        highest = max(highest, ids[i])
    return highest < count


@cython.final
cdef class Worker:
    """The state of one stream of training: its rows, its current job, its scratch and its loss.

    `nodes` are the weights of hierarchical softmax and `targets` those of negative sampling;
    either may be None. Up to `group` inputs of a word share their negatives, and so do the words
    of up to `lanes` distant places in the job. A row with subwords goes about `way` times the
    learning rate to its optimum while in the window. A worker belongs to one thread at a time.
    """

    cdef Trainer* trainer
    cdef Buffer state, pool, lanes, plan, sample_room
    cdef bint has_copies
    cdef object owners, job
    cdef readonly int64_t trained

    def __init__(
        self, Tables tables not None, Rows words not None, Rows documents, Rows nodes,
        Rows targets, *, Combine combine, int32_t window, bint shrink_windows, int negative,
        int group, int lanes, int reuse, int spacing, float way,
        bint exact_loss, int32_t tag_slots, int64_t padding,
    ):
        self.state, self.pool, self.lanes, self.plan = Buffer(), Buffer(), Buffer(), Buffer()
        self.owners = (tables, words, documents, nodes, targets)
        cdef Trainer* trainer = <Trainer*>self.state.reserve(sizeof(Trainer))
        cdef Learner* learner = &trainer.learner
        memset(trainer, 0, sizeof(Trainer))
        if min(window, negative, tag_slots, way, reuse - 1, spacing - 1) < 0:
            raise ValueError("A worker's settings may not be negative.")
        trainer.combine, trainer.window, trainer.shrink_windows = combine, window, shrink_windows
        trainer.group = max(1, min(group, TILE_INPUTS))
        trainer.most_lanes, trainer.way_per_rate = max(1, min(lanes, TILE_INPUTS)), way
        trainer.tag_slots, trainer.padding = tag_slots, padding
        learner.vocab, trainer.words = tables.vocab, words.matrix
        if documents is not None:
            trainer.documents = documents.matrix
        if nodes is not None:
            learner.nodes = nodes.matrix
        if targets is not None:
            learner.targets = targets.matrix
        if trainer.words.subwords != NULL:
            trainer.most_lanes = 1
        trainer.locked = has_locks(&trainer.documents) or window > 0 and has_locks(&trainer.words)
        cdef int64_t parts = tag_slots + 2 * trainer.window if combine == CONCATENATE else 1
        learner.tile.size = parts * trainer.words.size
        learner.tile.outputs, learner.tile.exact_loss = learner.outputs, exact_loss
        learner.tile.frozen_outputs = learner.nodes.frozen or learner.targets.frozen
        check_shapes(trainer)

        learner.batches = trainer.most_lanes > 1
        learner.most_upcoming = (
            UPCOMING - 8 if learner.batches or trainer.words.subwords != NULL else PACED_ROWS
        )
        learner.pool.most_open_sets = MOST_OPEN_SETS if trainer.most_lanes > 1 else 1
        if targets is not None:
            shape_pool(learner, self.pool, negative, reuse, spacing)
        trainer.matrices[:] = [
            &trainer.words, trainer.words.subwords, &trainer.documents, &learner.nodes,
            &learner.targets,
        ]
        learner.sampler.pairs_left = INT64_MAX
        self.trainer = trainer

    def count_uses(self, double pairs_per_word):
        """Count the uses of rows, and sample pairs, from now on, if any view has a plan."""
        cdef Trainer* trainer = self.trainer
        cdef Sampler* sampler = &trainer.learner.sampler
        cdef const Matrix* matrix
        cdef bint has_plan = False
        cdef int64_t counted = 0, words = trainer.learner.vocab.size
        for matrix in trainer.matrices:
            has_plan |= matrix != NULL and matrix.counted
            if matrix == &trainer.words or matrix == &trainer.learner.targets:
                counted = max(counted, <int64_t>(matrix.first_counted + matrix.counted))
            elif matrix != NULL and matrix != &trainer.documents and matrix.counted:
                counted = words
        if not has_plan:
            return
        trainer.counted_words = counted = min(counted, words)
        cdef int64_t size = trainer.words.size, width = trainer.learner.tile.size
        cdef int64_t rows = SAMPLES + DIRECTIONS + 1, floats = rows * (size + width)
        self.sample_room = Buffer()
        cdef float* block = <float*>self.sample_room.reserve((floats + counted + 1) * 4)
        memset(block, 0, (floats + counted + 1) * 4)
        sampler.of_inputs.size, sampler.of_inputs.partners = size, block
        sampler.of_inputs.directions = block + SAMPLES * size
        sampler.of_outputs.size, sampler.of_outputs.partners = width, block + rows * size
        sampler.of_outputs.directions = block + rows * size + SAMPLES * width
        trainer.word_counts, trainer.pairs_per_word = <uint32_t*>(block + floats), pairs_per_word
        trainer.shortening = 1

    def merge_by_itself(self, double longest_interval, double progress, double progress_per_word):
        """Merge the local rows at growing intervals, from this share of the run on."""
        cdef Trainer* trainer = self.trainer
        if trainer.word_counts == NULL:
            return
        trainer.longest_interval, trainer.progress = longest_interval, progress
        trainer.progress_per_word = progress_per_word
        begin_interval(trainer, merge_interval(longest_interval, progress, trainer.shortening))

    def begin_round(self, int64_t words):
        """Forget the sampled pairs, and spread new ones over so many words."""
        if self.trainer.word_counts != NULL:
            self.trainer.learner.sampler.count = 0
            begin_interval(self.trainer, words)

    @property
    def sampled(self):
        """How many pairs it has sampled."""
        return self.trainer.learner.sampler.count

    @property
    def samples(self):
        """A line for each sampled pair: its slope and its two rows. Setting it estimates anew."""
        cdef Sampler* sampler = &self.trainer.learner.sampler
        count = min(sampler.count, SAMPLES)
        return np.hstack([part[:count] for part in sample_arrays(sampler)])

    @samples.setter
    def samples(self, lines):
        cdef Sampler* sampler = &self.trainer.learner.sampler
        columns = np.hsplit(lines, [1, 1 + sampler.of_inputs.size])
        for part, new in zip(sample_arrays(sampler), columns):
            part[:len(lines)] = new
        sampler.count = len(lines)
        estimate(&sampler.of_inputs, sampler, self.trainer.plan.rate)
        estimate(&sampler.of_outputs, sampler, self.trainer.plan.rate)

    @property
    def words_left(self):
        """How many words of its job it has yet to train."""
        return self.trainer.plan.stop - self.trainer.plan.at

    @property
    def shortening(self):
        """The factor by which it has shortened its intervals, since its rows oscillated."""
        return self.trainer.shortening

    @property
    def idle(self):
        """Whether the current job is finished."""
        return is_finished(self.trainer)

    @property
    def totals(self):
        """The loss so far, and how many pairs of an input and an output it covers."""
        return self.trainer.learner.loss, self.trainer.learner.pairs

    @property
    def trained_pairs(self):
        """How many times an input has predicted a word. A mixture of rows is one input."""
        return self.trainer.learner.trained_pairs

    def merge(self):
        """Estimate the curvature, and give the shared rows what only the local ones have learned.

        The counts of uses must then be cleared before any worker trains again.
        """
        cdef Matrix* matrix
        if self.trainer.word_counts != NULL and self.has_copies:
            with nogil:
                merge_local_rows(self.trainer, True)
                for matrix in self.trainer.matrices:
                    if matrix != NULL and matrix.counted:
                        memset(matrix.own_uses, 0, (matrix.local_count + 1) * sizeof(OwnUses))
            self.has_copies = False

    cdef void take_copies(self) noexcept nogil:
        # This waits for the thread that trains them, so that their memory is near its core.
        cdef Matrix* matrix
        for matrix in self.trainer.matrices:
            if matrix != NULL and not self.has_copies:
                copy_local_rows(matrix)
        self.has_copies = True

    cdef reserve(self, const int64_t[::1] offsets, int64_t tags, bint one_text):
        """Make room for these texts, or for the longest, with up to `tags` tags each."""
        cdef Trainer* trainer = self.trainer
        cdef Plan* plan = &trainer.plan
        cdef int64_t i, longest = 1, texts = offsets.shape[0] - 1
        for i in range(texts):
            longest = max(longest, offsets[i + 1] - offsets[i])
        cdef int64_t tokens = longest if one_text else offsets[texts]
        plan.offsets = <int64_t*>self.plan.reserve((texts + 2) * 8 + (tokens + SLACK) * 20)
        plan.rows = <float**>(plan.offsets + texts + 2)
        plan.words = <int32_t*>(plan.rows + tokens + SLACK)
        plan.radii, plan.distinct = plan.words + tokens + 1, plan.words + 2 * (tokens + 1)
        trainer.reach = min(trainer.window, longest - 1)
        cdef int64_t lane_floats = lay_out_lane(trainer, trainer.lanes, NULL, tags)
        cdef int64_t slots = 2 * trainer.reach + 1 if trainer.words.subwords != NULL else 0
        cdef int64_t ring = 2 * slots * whole_lines(trainer.words.size)
        cdef int64_t floats = ring + trainer.most_lanes * lane_floats
        cdef float* block = <float*>self.lanes.reserve(floats * 4)
        trainer.slots = block if slots and trainer.window else NULL
        for i in range(trainer.most_lanes):
            lay_out_lane(trainer, trainer.lanes + i, block + ring + i * lane_floats, tags)

    cdef int64_t attach_tags(self, job, int64_t texts) except -1:
        """Check the job's tags, point the plan at them, and return the most that a text has."""
        cdef const int64_t[::1] tags, offsets
        cdef int64_t i, most = 0, highest = -1
        if self.trainer.documents.shared == NULL:
            return 0
        tags, offsets = self.job = job.tags, job.tag_offsets
        if tags is None or offsets is None or offsets.shape[0] != texts + 1:
            raise ValueError("Documents need tags.")
        for i in range(tags.shape[0]):
            highest = max(highest, tags[i])
        if highest >= self.trainer.documents.count or not cuts_cleanly(offsets, tags.shape[0]):
            raise ValueError("The job's tags do not fit the document vectors.")
        for i in range(texts):
            most = max(most, offsets[i + 1] - offsets[i])
        self.trainer.plan.tags, self.trainer.plan.tag_offsets = &tags[0], &offsets[0]
        return most

    cdef check_tokens(self, const int32_t[::1] ids, const int64_t[::1] offsets):
        if ids is None or offsets is None or not cuts_cleanly(offsets, ids.shape[0]):
            raise ValueError("The job's offsets do not fit its tokens.")

    def load(self, job, uint64_t key, double rate, double final_rate, int64_t words=0):
        """Draw the job's subsampling and windows from `key`, and train its first `words`."""
        cdef const int32_t[::1] ids = job.ids
        cdef const int64_t[::1] offsets = job.offsets
        cdef int64_t start = job.start, stop = job.stop, position = job.position
        cdef Trainer* trainer = self.trainer
        cdef Plan* plan = &trainer.plan
        cdef int64_t text, first, end, kept_start, kept_stop
        plan.at = plan.stop = trainer.lane_count = 0
        self.check_tokens(ids, offsets)
        cdef int64_t texts = offsets.shape[0] - 1
        if not 0 <= start <= stop <= ids.shape[0]:
            raise ValueError("The job's range does not fit its tokens.")
        self.reserve(offsets, self.attach_tags(job, texts), False)
        with nogil:
            if not are_rows(ids, trainer.learner.vocab.size):
                with gil:
                    raise ValueError("The job has ids outside the vocabulary.")
            self.take_copies()
            # The margins are counted first, since the real pass overwrites what this leaves.
            kept_start = subsample(trainer, &ids[0], 0, start, 0, key, position)
            kept_stop = subsample(trainer, &ids[0], stop, ids.shape[0], 0, key, position)
            plan.count = plan.offsets[0] = 0
            for text in range(texts):
                first, end = offsets[text], offsets[text + 1]
                plan.count = subsample(trainer, &ids[0], first, end, plan.count, key, position)
                plan.offsets[text + 1] = plan.count
            kept_stop = plan.count - kept_stop
            self.trained += kept_stop - kept_start
            start_plan(
                trainer, kept_start, kept_stop, random_at(~key, position + start), rate, final_rate
            )
            train_words(trainer, words, words)

    def infer(
        self, const int32_t[::1] ids, const int64_t[::1] offsets, uint64_t seed, int epochs,
        double rate, double final_rate,
    ):
        """Fit document row i to text i from scratch, and return how many had no known word.

        A row depends only on the seed, the known words of its text and the other weights.
        """
        cdef Trainer* trainer = self.trainer
        cdef int64_t text, empty = 0
        self.check_tokens(ids, offsets)
        cdef int64_t texts = offsets.shape[0] - 1
        if texts > trainer.documents.count or not are_rows(ids, trainer.learner.vocab.size):
            raise ValueError("The texts do not fit the vocabulary or the document vectors.")
        # The new document stands in every slot that a concatenation has for tags.
        cdef int64_t slot, slots = max(1, trainer.tag_slots)
        cdef Buffer buffer = Buffer()
        cdef int64_t* tag_offsets = <int64_t*>buffer.reserve((2 + slots) * sizeof(int64_t))
        cdef int64_t* tags = tag_offsets + 2
        tag_offsets[0], tag_offsets[1] = 0, slots
        trainer.plan.tags, trainer.plan.tag_offsets = tags, tag_offsets
        trainer.lane_count = 0
        self.reserve(offsets, slots, True)
        with nogil:
            for text in range(texts):
                for slot in range(slots):
                    tags[slot] = text
                empty += not infer_text(
                    trainer, text, &ids[offsets[text]], offsets[text + 1] - offsets[text],
                    seed, epochs, rate, final_rate,
                )
        return empty


cdef bint infer_text(
    Trainer* trainer, int64_t row, const int32_t* ids, int64_t length, uint64_t seed, int epochs,
    double rate, double final_rate,
) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef int64_t i, known = 0, size = trainer.documents.size
    cdef float* vector = row_of(&trainer.documents, row)
    cdef uint64_t key = random_at(seed, 1)
    cdef double epoch_rate
    cdef int epoch
    for i in range(length):
        if ids[i] >= 0:
            key = random_at(key, ids[i] + 1)
            known += 1
    for i in range(size):
        vector[i] = <float>(((random_at(key, i) >> 40) / 16777216.0 - 0.5) / size)
    for epoch in range(epochs):
        key = random_at(~key, 1)
        epoch_rate = rate + (final_rate - rate) * epoch / max(1, epochs - 1)
        plan.offsets[0] = 0
        plan.count = plan.offsets[1] = subsample(trainer, ids, 0, length, 0, key, 0)
        start_plan(trainer, 0, plan.count, random_at(key, -1), epoch_rate, epoch_rate)
        train_words(trainer, INT64_MAX, INT64_MAX)
    return known > 0


cdef check_shapes(const Trainer* trainer):
    cdef const Learner* learner = &trainer.learner
    cdef int64_t words = learner.vocab.size, width = learner.tile.size
    cdef const Matrix* nodes = &learner.nodes
    cdef const Matrix* targets = &learner.targets
    if (
        trainer.words.count < words
        or width < 1
        or trainer.documents.shared != NULL and trainer.documents.size != trainer.words.size
        or trainer.combine == CONCATENATE and (
            not 0 <= trainer.padding < words or trainer.words.subwords != NULL
        )
        or nodes.shared != NULL and (
            nodes.count < words or nodes.size != width or learner.vocab.path_offsets == NULL
        )
        or targets.shared != NULL and (
            targets.count < words or targets.size != width or learner.vocab.aliases == NULL
        )
    ):
        raise ValueError(
            "The weight matrices do not fit the vocabulary or each other. After changing the "
            "vocabulary or vector_size by hand, resize all of them to match."
        )


cdef shape_pool(Learner* learner, Buffer buffer, int64_t count, int64_t reuse, int64_t spacing):
    cdef Pool* pool = &learner.pool
    pool.count, pool.width = count, max(1, (count + reuse - 1) // reuse)
    pool.reuse = max(1, (count + pool.width - 1) // pool.width)
    pool.span = ((pool.reuse - 1) * spacing + 1) * pool.width
    cdef int64_t j, ahead = (pool.most_open_sets + SETS_AHEAD) * pool.width
    cdef int64_t entries = pool.span + ahead + MOST_BULK
    pool.picks = <int64_t*>buffer.reserve(count * 8 + entries * 12)
    pool.rows = <float**>(pool.picks + count)
    pool.words = <int32_t*>(pool.rows + entries)
    for j in range(count):
        pool.picks[j] = j // pool.width * spacing * pool.width + j % pool.width


cdef int64_t lay_out_lane(const Trainer* trainer, Lane* lane, float* block, int64_t tags) noexcept:
    """Point a lane's arrays into the block, and return how many floats they take."""
    cdef int64_t size = trainer.words.size
    cdef int64_t hidden = whole_lines(max(trainer.learner.tile.size, trainer.group * size))
    cdef int64_t reach = trainer.window if trainer.combine == CONCATENATE else trainer.reach
    cdef int64_t members = tags + 2 * reach + SLACK
    if block != NULL:
        lane.hidden, lane.members = Copy(block, block + hidden, size), <float**>(block + 2 * hidden)
        lane.locks = <float*>(lane.members + members)
        lane.weights = lane.locks + members
    return whole_lines(2 * hidden + 4 * members)


def advance(list workers, int64_t words, int64_t turns=1):
    """Let each worker in turn train `words`, `turns` times over or until one finishes its job.

    After a single turn, the weights have all that was trained.
    """
    cdef Py_ssize_t i, count = len(workers)
    cdef Buffer buffer = Buffer()
    cdef Trainer** trainers = <Trainer**>buffer.reserve(count * sizeof(Trainer*))
    cdef bint finished = False
    cdef Worker worker
    cdef int64_t stretch = min(<object>words * turns, INT64_MAX)
    for i in range(count):
        worker = <Worker?>workers[i]
        trainers[i] = worker.trainer
        if not worker.has_copies:
            with nogil:
                worker.take_copies()
    with nogil:
        while turns > 0 and not finished:
            turns -= 1
            for i in range(count):
                train_words(trainers[i], words, stretch)
                finished |= is_finished(trainers[i])
