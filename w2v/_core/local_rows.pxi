# Counting the uses of rows, and merging a worker's local rows while the other workers go on.
#
# The rule in merging.pxi weighs a copy's change by its own uses and by all workers' uses. A worker
# adds the uses in a segment to the shared counts before it trains the segment, so the inner loop
# counts nothing. The counts are updated without locks, as the weights are. At the end of each
# interval the worker merges those of its local rows that have been used enough.

cdef inline void count_uses(Matrix* matrix, int64_t row, uint32_t uses) noexcept nogil:
    if <uint64_t>(row - matrix.first_counted) < matrix.counted:
        matrix.uses[row].begun += uses
    if is_local(matrix, row):
        matrix.local_uses[row - matrix.first_local].own += uses


cdef void count_word(WorkerState* state, int32_t word, uint32_t uses) noexcept nogil:
    """Count the uses of every row that training the word updates, apart from negatives."""
    cdef OutputLayer* layer = &state.layer
    cdef Matrix* words = &state.words
    cdef int64_t i
    count_uses(words, word, uses)
    count_uses(&layer.targets, word, uses)
    if layer.nodes.counted:
        for i in range(layer.vocab.path_offsets[word], layer.vocab.path_offsets[word + 1]):
            count_uses(&layer.nodes, layer.vocab.path_steps[i] >> 1, uses)
    # A local word is written back to the shared subwords and not to the local ones. So it counts
    # as a use of its subwords only in a replica, which counts more rows than are local.
    if words.subwords != NULL and (
        words.subwords.counted > (words.subwords.local_count if is_local(words, word) else 0)
    ):
        for i in range(words.subword_offsets[word], words.subword_offsets[word + 1]):
            count_uses(words.subwords, words.subword_rows[i], uses)


cdef void count_segment(WorkerState* state, int64_t start, int64_t stop) noexcept nogil:
    """Count the uses of rows by the sampled tokens from `start` to `stop`."""
    cdef SampledTokens* tokens = &state.tokens
    cdef uint32_t* counts = state.word_counts
    cdef int32_t* distinct = tokens.distinct
    cdef int32_t word, uncounted = state.counted_words
    cdef int64_t i, length, text = tokens.text, distinct_count = 0
    cdef Matrix* matrix
    # Each word's uses are added up first, so that each shared count is written only once.
    for i in range(start, stop):
        distinct[distinct_count] = word = min(tokens.words[i], uncounted)
        distinct_count += counts[word] == 0
        counts[word] += 1
    for word in distinct[:distinct_count]:
        if word < uncounted:
            count_word(state, word, counts[word])
        counts[word] = 0
    while state.documents.counted and tokens.offsets[text] < stop:
        length = min(stop, tokens.offsets[text + 1]) - max(start, tokens.offsets[text])
        for i in range(tokens.tag_offsets[text], tokens.tag_offsets[text + 1]):
            count_uses(&state.documents, tokens.tags[i], max(0, length))
        text += 1
    for matrix in state.matrices:
        if matrix != NULL and matrix.counted:
            matrix.uses[matrix.count].begun += stop - start
            matrix.local_uses[matrix.local_count].own += stop - start


cdef inline uint32_t uses_since_merge(const LocalUses* local, Uses uses) noexcept nogil:
    """Return all workers' uses of a row since this worker last merged it.

    Workers merge at different times. When a topic begins, only the uses that were begun show how
    many workers train its rows. When it ends, only the uses that were merged do.
    """
    cdef int32_t begun = uses.begun - local.seen.begun, merged = uses.merged - local.seen.merged
    return max(begun, local.own + max(0, merged))


cdef inline void record_merge(
    LocalUses* local, Uses* uses, double own_words, double all_words
) noexcept nogil:
    uses.merged += local.own
    local[0] = LocalUses(0, uses[0], own_words, all_words)


cdef int64_t list_due_rows(
    Matrix* matrix, float min_uses, double own_words, double all_words, uint64_t key
) noexcept nogil:
    """Fill `matrix.due` with the local rows that have had `min_uses`, and return their number."""
    cdef const float* expected_uses = matrix.damping.expected_uses
    cdef LocalUses* local
    cdef float own_uses, all_uses
    cdef int64_t row, due_count = 0, count = matrix.local_count
    # Each worker starts at a random row, so that two seldom write one row at the same moment.
    cdef int64_t slot = key % count
    for _ in range(count):
        slot = 0 if slot == count - 1 else slot + 1
        row, local = matrix.first_local + slot, matrix.local_uses + slot
        own_uses, all_uses = local.own, uses_since_merge(local, matrix.uses[row])
        if expected_uses != NULL:
            own_uses += expected_uses[row] * (own_words - local.own_words)
            all_uses += expected_uses[row] * (all_words - local.all_words)
        matrix.due[due_count] = DueRow(slot, own_uses, all_uses)
        due_count += all_uses >= min_uses
    return due_count


cdef inline void merge_row(Matrix* matrix, DueRow due, const Curvature* curvature) noexcept nogil:
    """Add a local row's damped change to the shared row, and copy the result."""
    cdef int64_t row = matrix.first_local + due.slot, size = matrix.size
    cdef Copy copy = local_copy(matrix, due.slot)
    cdef Damping* damping = &matrix.damping
    cdef float* change = matrix.scratch + size
    matrix.kernel.subtract(change, copy.current, copy.base, size)
    # The copy's change is replaced by its damped change, which `write_back` then adds to the row.
    memcpy(copy.current, copy.base, size * sizeof(float))
    cdef float overlap_damping = add_damped(
        matrix.kernel, copy.current, change, due.own_uses, due.all_uses, damping, curvature
    )
    overlap_damping *= corrected_fraction(due.own_uses, damping, curvature)
    write_back(matrix, row, &copy, overlap_damping, NULL, True)
    if matrix.subwords == NULL:
        monitor_row(damping, row, change, copy.base, shared_row(matrix, row), size)
    read_copy(matrix, row, &copy, NULL, True)


cdef float merge_matrix(
    Matrix* matrix, const Curvature* curvature, uint64_t key, bint every_row
) noexcept nogil:
    """Merge the local rows that are due, or all of them, and return the oscillation cosine."""
    cdef LocalUses* trained = matrix.local_uses + matrix.local_count
    cdef double own_words = trained.own_words + trained.own
    cdef double all_words = trained.all_words + uses_since_merge(trained, matrix.uses[matrix.count])
    cdef float min_uses = 0 if every_row else matrix.min_uses
    record_merge(trained, matrix.uses + matrix.count, own_words, all_words)
    cdef int64_t i, slot, due_count = list_due_rows(matrix, min_uses, own_words, all_words, key)
    for i in range(due_count):
        slot = matrix.due[min(i + ROWS_AHEAD, due_count - 1)].slot
        prefetch_floats(shared_row(matrix, matrix.first_local + slot), matrix.size, False)
        prefetch_floats(local_copy(matrix, slot).current, matrix.size, False)
        prefetch_floats(local_copy(matrix, slot).base, matrix.size, False)
        slot = matrix.due[i].slot
        record_merge(
            matrix.local_uses + slot, matrix.uses + matrix.first_local + slot, own_words, all_words
        )
        merge_row(matrix, matrix.due[i], curvature)
    return oscillation_cosine(&matrix.damping)


cdef void copy_local_rows(const Matrix* matrix) noexcept nogil:
    cdef uint64_t slot
    cdef Copy copy
    for slot in range(matrix.local_count):
        copy = local_copy(matrix, slot)
        read_copy(matrix, matrix.first_local + slot, &copy, NULL, True)


cdef void merge_local_rows(WorkerState* state, bint every_row) noexcept nogil:
    """Estimate the curvature, merge each matrix, and shorten the intervals if rows oscillate."""
    cdef PairSample* sample = &state.layer.sample
    cdef Matrix* matrix
    cdef Curvature* curvature
    cdef float lowest_cosine = 0
    cdef uint64_t key = random_at(state.layer.pool.key, state.tokens.at)
    estimate_curvature(state.layer.kernel, sample, state.tokens.rate)
    for matrix in state.matrices:
        if matrix != NULL and matrix.local_count:
            curvature = &sample.of_outputs if matrix.is_output else &sample.of_inputs
            lowest_cosine = min(lowest_cosine, merge_matrix(matrix, curvature, key, every_row))
    state.interval_divisor = next_interval_divisor(state.interval_divisor, lowest_cosine)


cdef void begin_interval(WorkerState* state, int64_t words) noexcept nogil:
    """Begin an interval of so many tokens, and spread the sampling of pairs over it."""
    cdef PairSample* sample = &state.layer.sample
    state.words_until_merge = words
    sample.stride = <int64_t>(words * state.pairs_per_word / SAMPLES)
    sample.pairs_until_next = 0


cdef void schedule_merge(WorkerState* state) noexcept nogil:
    begin_interval(
        state, merge_interval(state.longest_interval, state.progress, state.interval_divisor)
    )
