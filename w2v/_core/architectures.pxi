# The architectures. Each chooses the input rows that predict a word, and how they are combined.

cpdef enum Combine:
    EACH  # skip-gram and PV-DBOW
    MEAN  # CBOW and PV-DM
    SUM
    CONCATENATE


cdef enum:
    AHEAD = 4  # words between prefetching a row and its first use
    SLACK = 8  # pointers that may be copied past the end of a window


cdef struct Plan:
    # The tokens of a job that survived subsampling, with everything random already drawn.
    int32_t* words
    int32_t* radii
    float** rows
    int64_t count
    int64_t* offsets
    const int64_t* tags
    const int64_t* tag_offsets  # NULL for untagged texts
    int64_t at  # the next word to train
    int64_t stop
    int64_t text
    double rate
    double rate_step


cdef struct Trainer:
    Learner learner
    Plan plan
    Matrix words
    Matrix documents
    Combine combine
    int64_t window  # 0 if words are not inputs
    bint shrink_windows
    int64_t group  # how many inputs share their negatives
    int64_t tag_slots  # of a concatenation
    int64_t padding  # the word that fills a concatenation past the ends of its text
    bint locked
    float** members
    float* member_locks
    float* hidden
    float* hidden_before


cdef int64_t subsample(
    Trainer* trainer, const int32_t* ids, int64_t start, int64_t stop, int64_t count, uint64_t key,
    int64_t position,
) noexcept nogil:
    """Append the survivors of ids[start:stop] to the `count` in the plan, without branching."""
    cdef int32_t* words = trainer.plan.words
    cdef int32_t* radii = trainer.plan.radii
    cdef const uint32_t* keep = trainer.learner.vocab.keep
    cdef uint64_t random, shrink = trainer.window if trainer.shrink_windows else 0
    cdef int64_t i, window = trainer.window
    cdef int32_t word
    for i in range(start, stop):
        word, random = ids[i], random_at(key, position + i)
        words[count] = word
        radii[count] = <int32_t>(window - <int64_t>((random & 0xFFFFFFFFULL) * shrink >> 32))
        count += (word >= 0) & (random >> 32 <= keep[word & ~(word >> 31)])
    return count


cdef void start_plan(
    Trainer* trainer, int64_t start, int64_t stop, uint64_t key, double rate, double final_rate
) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef Matrix words = trainer.words
    cdef int64_t i
    plan.at, plan.stop, plan.text = start, stop, 0
    plan.rate, plan.rate_step = rate, (final_rate - rate) / max(1, stop - start)
    if trainer.window:
        for i in range(plan.count):
            plan.rows[i] = row_of(&words, plan.words[i])
    if trainer.learner.targets.shared != NULL:
        restart_pool(&trainer.learner, key, stop - start)


cdef inline void look_ahead(Trainer* trainer, int64_t at) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef Learner* learner = &trainer.learner
    cdef const Vocab* vocab = &learner.vocab
    cdef int64_t last = plan.count - 1
    cdef int32_t word = plan.words[min(at + AHEAD, last)]
    if trainer.window:
        fetch_row(learner, &trainer.words, plan.rows[min(at + trainer.window + AHEAD, last)])
        count_use(&learner.merges, &trainer.words, plan.rows[at], 1)
    if learner.targets.shared != NULL:
        fetch_row(learner, &learner.targets, row_of(&learner.targets, word))
    if learner.nodes.shared != NULL:
        prefetch(vocab.path_offsets + plan.words[min(at + 3 * AHEAD, last)])
        prefetch(vocab.path_steps + vocab.path_offsets[plan.words[min(at + 2 * AHEAD, last)]])
        fetch_path(learner, word)


cdef inline int64_t add_member(
    Trainer* trainer, int64_t count, const Matrix* matrix, int64_t row
) noexcept nogil:
    trainer.members[count] = row_of(matrix, row)
    trainer.member_locks[count] = lock_of(matrix, row)
    return count + 1


cdef int64_t add_tags(Trainer* trainer) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef int64_t i, count = 0
    if plan.tag_offsets != NULL:
        for i in range(plan.tag_offsets[plan.text], plan.tag_offsets[plan.text + 1]):
            if plan.tags[i] >= 0:
                count = add_member(trainer, count, &trainer.documents, plan.tags[i])
    return count


cdef inline void copy_pointers(float** target, float** source, int64_t count) noexcept nogil:
    # A fixed length where it suffices, since the processor cannot predict a window's.
    memcpy(target, source, SLACK * sizeof(float*))
    if count > SLACK:
        memcpy(target, source, count * sizeof(float*))


cdef inline int64_t add_context(
    Trainer* trainer, int64_t count, int64_t at, int64_t first, int64_t end
) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef int64_t i, radius = plan.radii[at]
    if trainer.combine == CONCATENATE:
        for i in range(at - trainer.window, at + trainer.window + 1):
            if i != at:
                count = add_member(
                    trainer, count, &trainer.words,
                    plan.words[i] if first <= i < end else trainer.padding,
                )
        return count
    first, end = max(first, at - radius), min(end, at + radius + 1) - 1
    copy_pointers(trainer.members + count, plan.rows + first, at - first)
    copy_pointers(trainer.members + count + at - first, plan.rows + at + 1, end - at)
    if trainer.locked:
        for i in range(first, end):
            trainer.member_locks[count + i - first] = lock_of(
                &trainer.words, plan.words[i + (i >= at)]
            )
    return count + end - first


cdef inline void copy_members(Trainer* trainer, int64_t first, int64_t count) noexcept nogil:
    cdef int64_t i, size = trainer.words.size
    for i in range(count):
        kernel.mix(trainer.hidden + i * size, trainer.members + first + i, 1, 1, size)
    memcpy(trainer.hidden_before, trainer.hidden, count * size * sizeof(float))


cdef inline void return_changes(
    Trainer* trainer, int64_t first, int64_t count, int64_t stride, float scale
) noexcept nogil:
    """Give each member, as far as its lock allows, the change of its part of the hidden layer."""
    cdef int64_t i
    for i in range(count):
        if not trainer.locked or trainer.member_locks[first + i] != 0:
            kernel.add_change(
                trainer.members[first + i],
                trainer.hidden + i * stride, trainer.hidden_before + i * stride,
                scale * trainer.member_locks[first + i] if trainer.locked else scale,
                trainer.words.size,
            )


cdef inline void predict_from_each(Trainer* trainer, int64_t count, int32_t word) noexcept nogil:
    cdef float* copies[TILE_INPUTS]
    cdef int64_t i, first = 0, group = count
    if count > trainer.group:
        group = (count - 1) // ((count - 1) // trainer.group + 1) + 1  # groups of equal size
    while first < count:
        group = min(group, count - first)
        if trainer.locked:
            copy_members(trainer, first, group)
            for i in range(group):
                copies[i] = trainer.hidden + i * trainer.words.size
            learn(&trainer.learner, copies, group, word)
            return_changes(trainer, first, group, trainer.words.size, 1)
        else:
            learn(&trainer.learner, trainer.members + first, group, word)
        first += group


cdef inline void predict_from_mixture(Trainer* trainer, int64_t count, int32_t word) noexcept nogil:
    # As in word2vec.c and gensim, a mean's members each get the whole error, and a sum's share it.
    cdef float share = <float>1 / count
    cdef float gather = share if trainer.combine == MEAN else 1
    cdef float scatter = 1 if trainer.combine == MEAN else share
    cdef int64_t size = trainer.words.size
    cdef Tile* tile = &trainer.learner.tile
    kernel.mix(trainer.hidden, trainer.members, count, gather, size)
    if trainer.locked:
        memcpy(trainer.hidden_before, trainer.hidden, size * sizeof(float))
        learn(&trainer.learner, &trainer.hidden, 1, word)
        return_changes(trainer, 0, count, 0, scatter)
    else:
        tile.sources, tile.source_count, tile.share = trainer.members, count, scatter
        learn(&trainer.learner, &trainer.hidden, 1, word)


cdef inline void predict_from_concatenation(
    Trainer* trainer, int64_t count, int32_t word
) noexcept nogil:
    if count == trainer.tag_slots + 2 * trainer.window:  # else a tag is unknown
        copy_members(trainer, 0, count)
        learn(&trainer.learner, &trainer.hidden, 1, word)
        return_changes(trainer, 0, count, trainer.words.size, 1)


cdef void train_text(Trainer* trainer, int64_t stop) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef int64_t first = plan.offsets[plan.text], end = plan.offsets[plan.text + 1]
    cdef int64_t at, count, tag, tag_count = add_tags(trainer)
    for at in range(plan.at, stop):
        look_ahead(trainer, at)
        merge_due(&trainer.learner.merges)
        if trainer.documents.hot_count:
            for tag in range(tag_count):
                count_use(&trainer.learner.merges, &trainer.documents, trainer.members[tag], 1)
        trainer.learner.tile.rate = <float>plan.rate
        plan.rate += plan.rate_step
        count = add_context(trainer, tag_count, at, first, end)
        if count == 0:
            continue
        if trainer.combine == EACH:
            predict_from_each(trainer, count, plan.words[at])
        elif trainer.combine == CONCATENATE:
            predict_from_concatenation(trainer, count, plan.words[at])
        else:
            predict_from_mixture(trainer, count, plan.words[at])
    plan.at = stop


cdef void train_words(Trainer* trainer, int64_t limit) noexcept nogil:
    """Train up to `limit` more words of the plan."""
    cdef Plan* plan = &trainer.plan
    cdef int64_t stop = plan.at + min(limit, plan.stop - plan.at)
    while plan.at < stop:
        while plan.offsets[plan.text + 1] <= plan.at:
            plan.text += 1
        train_text(trainer, min(stop, plan.offsets[plan.text + 1]))
