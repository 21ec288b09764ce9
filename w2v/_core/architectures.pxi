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


cdef struct Walker:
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
    Walker* walker, const int32_t* ids, int64_t start, int64_t stop, int64_t count, uint64_t key,
    int64_t position,
) noexcept nogil:
    """Append the survivors of ids[start:stop] to the `count` in the plan, without branching."""
    cdef int32_t* words = walker.plan.words
    cdef int32_t* radii = walker.plan.radii
    cdef const uint32_t* keep = walker.learner.lexicon.keep
    cdef uint64_t random, shrink = walker.window if walker.shrink_windows else 0
    cdef int64_t i, window = walker.window
    cdef int32_t word
    for i in range(start, stop):
        word, random = ids[i], random_at(key, position + i)
        words[count] = word
        radii[count] = <int32_t>(window - <int64_t>((random & 0xFFFFFFFFULL) * shrink >> 32))
        count += (word >= 0) & (random >> 32 <= keep[word & ~(word >> 31)])
    return count


cdef void start_plan(
    Walker* walker, int64_t start, int64_t stop, uint64_t key, double rate, double final_rate
) noexcept nogil:
    cdef Plan* plan = &walker.plan
    cdef Matrix words = walker.words
    cdef int64_t i
    plan.at, plan.stop, plan.text = start, stop, 0
    plan.rate, plan.rate_step = rate, (final_rate - rate) / max(1, stop - start)
    if walker.window:
        for i in range(plan.count):
            plan.rows[i] = row_of(&words, plan.words[i])
    if walker.learner.targets.shared != NULL:
        restart_pool(&walker.learner, key, stop - start)


cdef inline void look_ahead(Walker* walker, int64_t at) noexcept nogil:
    cdef Plan* plan = &walker.plan
    cdef Learner* learner = &walker.learner
    cdef const Lexicon* lexicon = &learner.lexicon
    cdef int64_t last = plan.count - 1
    cdef int32_t word = plan.words[min(at + AHEAD, last)]
    if walker.window:
        fetch_row(learner, &walker.words, plan.rows[min(at + walker.window + AHEAD, last)])
        count_use(&learner.merges, &walker.words, plan.rows[at], 1)
    if learner.targets.shared != NULL:
        fetch_row(learner, &learner.targets, row_of(&learner.targets, word))
    if learner.nodes.shared != NULL:
        prefetch(lexicon.path_offsets + plan.words[min(at + 3 * AHEAD, last)])
        prefetch(lexicon.path_steps + lexicon.path_offsets[plan.words[min(at + 2 * AHEAD, last)]])
        fetch_path(learner, word)


cdef inline int64_t add_member(
    Walker* walker, int64_t count, const Matrix* matrix, int64_t row
) noexcept nogil:
    walker.members[count] = row_of(matrix, row)
    walker.member_locks[count] = lock_of(matrix, row)
    return count + 1


cdef int64_t add_tags(Walker* walker) noexcept nogil:
    cdef Plan* plan = &walker.plan
    cdef int64_t i, count = 0
    if plan.tag_offsets != NULL:
        for i in range(plan.tag_offsets[plan.text], plan.tag_offsets[plan.text + 1]):
            if plan.tags[i] >= 0:
                count = add_member(walker, count, &walker.documents, plan.tags[i])
    return count


cdef inline void copy_pointers(float** target, float** source, int64_t count) noexcept nogil:
    # A fixed length where it suffices, since the processor cannot predict a window's.
    memcpy(target, source, SLACK * sizeof(float*))
    if count > SLACK:
        memcpy(target, source, count * sizeof(float*))


cdef inline int64_t add_context(
    Walker* walker, int64_t count, int64_t at, int64_t first, int64_t end
) noexcept nogil:
    cdef Plan* plan = &walker.plan
    cdef int64_t i, radius = plan.radii[at]
    if walker.combine == CONCATENATE:
        for i in range(at - walker.window, at + walker.window + 1):
            if i != at:
                count = add_member(
                    walker, count, &walker.words,
                    plan.words[i] if first <= i < end else walker.padding,
                )
        return count
    first, end = max(first, at - radius), min(end, at + radius + 1) - 1
    copy_pointers(walker.members + count, plan.rows + first, at - first)
    copy_pointers(walker.members + count + at - first, plan.rows + at + 1, end - at)
    if walker.locked:
        for i in range(first, end):
            walker.member_locks[count + i - first] = lock_of(
                &walker.words, plan.words[i + (i >= at)]
            )
    return count + end - first


cdef inline void copy_members(Walker* walker, int64_t first, int64_t count) noexcept nogil:
    cdef int64_t i, size = walker.words.size
    for i in range(count):
        kernel.mix(walker.hidden + i * size, walker.members + first + i, 1, 1, size)
    memcpy(walker.hidden_before, walker.hidden, count * size * sizeof(float))


cdef inline void return_changes(
    Walker* walker, int64_t first, int64_t count, int64_t stride, float scale
) noexcept nogil:
    """Give each member, as far as its lock allows, the change of its part of the hidden layer."""
    cdef int64_t i
    for i in range(count):
        if not walker.locked or walker.member_locks[first + i] != 0:
            kernel.add_change(
                walker.members[first + i],
                walker.hidden + i * stride, walker.hidden_before + i * stride,
                scale * walker.member_locks[first + i] if walker.locked else scale,
                walker.words.size,
            )


cdef inline void predict_from_each(Walker* walker, int64_t count, int32_t word) noexcept nogil:
    cdef float* copies[TILE_INPUTS]
    cdef int64_t i, first = 0, group = count
    if count > walker.group:
        group = (count - 1) // ((count - 1) // walker.group + 1) + 1  # groups of equal size
    while first < count:
        group = min(group, count - first)
        if walker.locked:
            copy_members(walker, first, group)
            for i in range(group):
                copies[i] = walker.hidden + i * walker.words.size
            learn(&walker.learner, copies, group, word)
            return_changes(walker, first, group, walker.words.size, 1)
        else:
            learn(&walker.learner, walker.members + first, group, word)
        first += group


cdef inline void predict_from_mixture(Walker* walker, int64_t count, int32_t word) noexcept nogil:
    # As in word2vec.c and gensim, a mean's members each get the whole error, and a sum's share it.
    cdef float share = <float>1 / count
    cdef float gather = share if walker.combine == MEAN else 1
    cdef float scatter = 1 if walker.combine == MEAN else share
    cdef int64_t size = walker.words.size
    cdef Tile* tile = &walker.learner.tile
    kernel.mix(walker.hidden, walker.members, count, gather, size)
    if walker.locked:
        memcpy(walker.hidden_before, walker.hidden, size * sizeof(float))
        learn(&walker.learner, &walker.hidden, 1, word)
        return_changes(walker, 0, count, 0, scatter)
    else:
        tile.sources, tile.source_count, tile.share = walker.members, count, scatter
        learn(&walker.learner, &walker.hidden, 1, word)


cdef inline void predict_from_concatenation(
    Walker* walker, int64_t count, int32_t word
) noexcept nogil:
    if count == walker.tag_slots + 2 * walker.window:  # else a tag is unknown
        copy_members(walker, 0, count)
        learn(&walker.learner, &walker.hidden, 1, word)
        return_changes(walker, 0, count, walker.words.size, 1)


cdef void train_text(Walker* walker, int64_t stop) noexcept nogil:
    cdef Plan* plan = &walker.plan
    cdef int64_t first = plan.offsets[plan.text], end = plan.offsets[plan.text + 1]
    cdef int64_t at, count, tag, tag_count = add_tags(walker)
    for at in range(plan.at, stop):
        look_ahead(walker, at)
        merge_due(&walker.learner.merges)
        if walker.documents.hot_count:
            for tag in range(tag_count):
                count_use(&walker.learner.merges, &walker.documents, walker.members[tag], 1)
        walker.learner.tile.rate = <float>plan.rate
        plan.rate += plan.rate_step
        count = add_context(walker, tag_count, at, first, end)
        if count == 0:
            continue
        if walker.combine == EACH:
            predict_from_each(walker, count, plan.words[at])
        elif walker.combine == CONCATENATE:
            predict_from_concatenation(walker, count, plan.words[at])
        else:
            predict_from_mixture(walker, count, plan.words[at])
    plan.at = stop


cdef void train_words(Walker* walker, int64_t limit) noexcept nogil:
    """Train up to `limit` more words of the plan."""
    cdef Plan* plan = &walker.plan
    cdef int64_t stop = plan.at + min(limit, plan.stop - plan.at)
    while plan.at < stop:
        while plan.offsets[plan.text + 1] <= plan.at:
            plan.text += 1
        train_text(walker, min(stop, plan.offsets[plan.text + 1]))
