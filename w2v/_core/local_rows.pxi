# Counting the uses of rows, and merging a worker's local rows while the other workers go on.

cdef inline void count_uses(Matrix* matrix, int64_t row, uint32_t uses) noexcept nogil:
    if <uint64_t>(row - matrix.first_counted) < matrix.counted:
        matrix.uses[row].begun += uses
    if is_local(matrix, row):
        matrix.own_uses[row - matrix.first_local].own += uses


cdef void count_word(Trainer* trainer, int32_t word, uint32_t uses) noexcept nogil:
    cdef Learner* learner = &trainer.learner
    cdef Matrix* words = &trainer.words
    cdef int64_t i
    count_uses(words, word, uses)
    count_uses(&learner.targets, word, uses)
    if learner.nodes.counted:
        for i in range(learner.vocab.path_offsets[word], learner.vocab.path_offsets[word + 1]):
            count_uses(&learner.nodes, learner.vocab.path_steps[i] >> 1, uses)
    # A local word's change goes past the local subwords, so only a replica counts it there.
    if words.subwords != NULL and (
        words.subwords.counted > (words.subwords.local_count if is_local(words, word) else 0)
    ):
        for i in range(words.bag_offsets[word], words.bag_offsets[word + 1]):
            count_uses(words.subwords, words.bag_rows[i], uses)


cdef void count_stretch(Trainer* trainer, int64_t start, int64_t stop) noexcept nogil:
    """Count the uses in a stretch of the plan before it is trained, so that others know of them."""
    cdef Plan* plan = &trainer.plan
    cdef uint32_t* counts = trainer.word_counts
    cdef int32_t* distinct = plan.distinct
    cdef int32_t word, beyond = trainer.counted_words
    cdef int64_t i, text = plan.text, found = 0
    for i in range(start, stop):
        distinct[found] = word = min(plan.words[i], beyond)
        found += counts[word] == 0
        counts[word] += 1
    for word in distinct[:found]:
        if word < beyond:
            count_word(trainer, word, counts[word])
        counts[word] = 0
    while trainer.documents.counted and plan.offsets[text] < stop:
        found = min(stop, plan.offsets[text + 1]) - max(start, plan.offsets[text])
        for i in range(plan.tag_offsets[text], plan.tag_offsets[text + 1]):
            count_uses(&trainer.documents, plan.tags[i], max(0, found))
        text += 1
    for i in range(MATRICES):
        if trainer.matrices[i] != NULL and trainer.matrices[i].counted:
            trainer.matrices[i].uses[trainer.matrices[i].count].begun += stop - start
            trainer.matrices[i].own_uses[trainer.matrices[i].local_count].own += stop - start


cdef inline uint32_t all_uses(const OwnUses* own, Uses uses) noexcept nogil:
    """Return all workers' uses of a row since this worker last merged it.

    Workers merge at different times. When a topic begins, only the uses that were begun show how
    many of them train its rows, and when it ends, only those that were merged.
    """
    cdef int32_t begun = uses.begun - own.seen.begun, merged = uses.merged - own.seen.merged
    return max(begun, own.own + max(0, merged))


cdef inline void close_uses(
    OwnUses* own, Uses* uses, double own_words, double words
) noexcept nogil:
    uses.merged += own.own
    own[0] = OwnUses(0, uses[0], own_words, words)


cdef float merge_matrix(
    Matrix* matrix, const Curvature* curvature, uint64_t key, bint every_row
) noexcept nogil:
    """Add the due rows' damped changes to the shared rows, and return the watched cosine."""
    cdef int64_t row, size = matrix.size, count = matrix.local_count
    cdef OwnUses* uses = matrix.own_uses + count
    cdef double own_words = uses.own_words + uses.own
    cdef double words = uses.words + all_uses(uses, matrix.uses[matrix.count])
    cdef float own, everyone, weight, least = 0 if every_row else matrix.least_uses
    cdef float* change = matrix.spare + size
    cdef float* shared
    cdef Copy copy
    close_uses(uses, matrix.uses + matrix.count, own_words, words)
    # Each worker starts elsewhere, so that two seldom write one row at the same moment.
    cdef int64_t i, due = 0, slot = key % count
    for i in range(count):
        slot = 0 if slot == count - 1 else slot + 1
        row, uses = matrix.first_local + slot, matrix.own_uses + slot
        own, everyone = uses.own, all_uses(uses, matrix.uses[row])
        if matrix.damping.uncounted != NULL:
            own += matrix.damping.uncounted[row] * (own_words - uses.own_words)
            everyone += matrix.damping.uncounted[row] * (words - uses.words)
        matrix.due[due] = Due(slot, own, everyone)
        due += everyone >= least
    for i in range(due):
        slot = matrix.due[min(i + 4, due - 1)].slot
        fetch_floats(shared_row(matrix, matrix.first_local + slot), size, False)
        fetch_floats(local_copy(matrix, slot).now, size, False)
        fetch_floats(local_copy(matrix, slot).base, size, False)
        slot, own, everyone = matrix.due[i].slot, matrix.due[i].own, matrix.due[i].everyone
        row, copy = matrix.first_local + slot, local_copy(matrix, slot)
        shared = shared_row(matrix, row)
        close_uses(matrix.own_uses + slot, matrix.uses + row, own_words, words)
        kernel.subtract(change, copy.now, copy.base, size)
        memcpy(copy.now, copy.base, size * sizeof(float))
        weight = add_damped(copy.now, change, own, everyone, &matrix.damping, curvature)
        weight *= most_progress(own, &matrix.damping, curvature)
        return_copy(matrix, row, &copy, weight, NULL, True)
        if matrix.subwords == NULL:
            watch(&matrix.damping, row, change, copy.base, shared, size)
        take_copy(matrix, row, &copy, NULL, True)
    return cosine(&matrix.damping)


cdef void copy_local_rows(const Matrix* matrix) noexcept nogil:
    cdef uint64_t slot
    cdef Copy copy
    for slot in range(matrix.local_count):
        copy = local_copy(matrix, slot)
        take_copy(matrix, matrix.first_local + slot, &copy, NULL, True)


cdef void merge_local_rows(Trainer* trainer, bint every_row) noexcept nogil:
    cdef Sampler* sampler = &trainer.learner.sampler
    cdef Matrix* matrix
    cdef Curvature* curvature
    cdef float lowest = 0
    cdef uint64_t key = random_at(trainer.learner.pool.key, trainer.plan.at)
    estimate(&sampler.of_inputs, sampler, trainer.plan.rate)
    estimate(&sampler.of_outputs, sampler, trainer.plan.rate)
    for matrix in trainer.matrices:
        if matrix != NULL and matrix.local_count:
            curvature = &sampler.of_outputs if matrix.is_output else &sampler.of_inputs
            lowest = min(lowest, merge_matrix(matrix, curvature, key, every_row))
    trainer.shortening = next_shortening(trainer.shortening, lowest)


cdef void begin_interval(Trainer* trainer, int64_t words) noexcept nogil:
    cdef Sampler* sampler = &trainer.learner.sampler
    trainer.words_to_merge = words
    sampler.stride = <int64_t>(words * trainer.pairs_per_word / SAMPLES)
    sampler.pairs_left = 0
