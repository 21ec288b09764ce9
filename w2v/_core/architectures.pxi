# The architectures. Each chooses the input rows that predict a word, and how they are combined.

cdef enum:
    SLACK = 8  # pointers that may be copied past the end of a window


cdef void begin_text(Trainer* trainer, Lane* lane) noexcept nogil:
    """Move on to the text of the lane's next word, and make its tags the first members."""
    cdef Plan* plan = &trainer.plan
    cdef int64_t i
    while plan.offsets[lane.text + 1] <= lane.at:
        lane.text += 1
    lane.first, lane.end, lane.tag_count = plan.offsets[lane.text], plan.offsets[lane.text + 1], 0
    if plan.tag_offsets != NULL:
        for i in range(plan.tag_offsets[lane.text], plan.tag_offsets[lane.text + 1]):
            if plan.tags[i] >= 0:
                lane.members[lane.tag_count] = row_of(&trainer.documents, plan.tags[i])
                lane.locks[lane.tag_count] = lock_of(&trainer.documents, plan.tags[i])
                lane.weights[lane.tag_count] = 1
                lane.tag_count += 1


cdef inline void copy_pointers(float** target, float** source, int64_t count) noexcept nogil:
    # A fixed length where it suffices, since the processor cannot predict a window's.
    memcpy(target, source, SLACK * sizeof(float*))
    if count > SLACK:
        memcpy(target, source, count * sizeof(float*))


cdef inline void add_context(Trainer* trainer, Lane* lane) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef int64_t i, at = lane.at, count = lane.tag_count, radius = plan.radii[at]
    cdef int64_t before = min(radius, at - lane.first), after = min(radius, lane.end - 1 - at)
    cdef float** centre = plan.rows + at
    cdef int32_t word
    copy_pointers(lane.members + count, centre - before, before)
    copy_pointers(lane.members + count + before, centre + 1, after)
    lane.count = count + before + after
    if trainer.locked or trainer.words.subwords != NULL:
        for i in range(before + after):
            word = plan.words[at - before + i + (i >= before)]
            lane.locks[count + i] = input_lock(&trainer.words, word) if trainer.locked else 1
            lane.weights[count + i] = count_parts(&trainer.words, word)


cdef inline void add_whole_window(Trainer* trainer, Lane* lane) noexcept nogil:
    cdef float** centre = trainer.plan.rows + lane.at
    cdef float* padding = row_of(&trainer.words, trainer.padding)
    cdef int64_t i
    cdef bint inside
    lane.count = lane.tag_count
    for i in range(-trainer.window, trainer.window + 1):
        if i != 0:
            inside = lane.first <= lane.at + i < lane.end
            lane.members[lane.count] = centre[i] if inside else padding
            lane.locks[lane.count] = lock_of(
                &trainer.words, trainer.plan.words[lane.at + i] if inside else trainer.padding
            )
            lane.count += 1


cdef inline Copy hidden_part(const Trainer* trainer, const Lane* lane, int64_t i) noexcept nogil:
    cdef int64_t size = trainer.words.size
    return Copy(lane.hidden.now + i * size, lane.hidden.base + i * size, size)


cdef inline void copy_members(
    Trainer* trainer, Lane* lane, int64_t first, int64_t count
) noexcept nogil:
    cdef int64_t i
    cdef Copy part
    for i in range(count):
        part = hidden_part(trainer, lane, i)
        kernel.gather(&part, lane.members + first + i, NULL, 1, 1, NULL)


cdef inline void return_changes(
    Trainer* trainer, Lane* lane, int64_t first, int64_t count, bint side_by_side, float share
) noexcept nogil:
    """Give each member, as far as its lock allows, the change of its part of the hidden layer."""
    cdef int64_t i
    cdef Copy part
    for i in range(count):
        if lane.locks[first + i] != 0:
            part = hidden_part(trainer, lane, i * side_by_side)
            kernel.scatter(
                &part, lane.members + first + i, NULL, 1, share * lane.locks[first + i], NULL
            )


cdef inline void predict_from_each(Trainer* trainer, Lane* lane, int32_t word) noexcept nogil:
    cdef float* copies[TILE_INPUTS]
    cdef int64_t i, first = 0, tile = 0, count = lane.count, group = count
    if count > trainer.group:
        group = (count - 1) // ((count - 1) // trainer.group + 1) + 1  # groups of equal size
    while first < count:
        group = min(group, count - first)
        if trainer.locked:
            copy_members(trainer, lane, first, group)
            for i in range(group):
                copies[i] = hidden_part(trainer, lane, i).now
            learn(&trainer.learner, copies, group, word, tile, False)
            return_changes(trainer, lane, first, group, True, 1)
        else:
            learn(&trainer.learner, lane.members + first, group, word, tile, count == 1)
        first, tile = first + group, tile + 1


cdef inline void predict_from_mixture(Trainer* trainer, Lane* lane, int32_t word) noexcept nogil:
    # As in word2vec.c and gensim, a mean's members each get the whole error, and a sum's share it.
    # A word with subwords counts once for each row that it is made of.
    cdef const float* weights = NULL
    cdef float rows = lane.count
    cdef int64_t i
    if trainer.words.subwords != NULL:
        weights, rows = lane.weights, 0
        for i in range(lane.count):
            rows += weights[i]
    lane.share = 1 if trainer.combine == MEAN else 1 / rows
    kernel.gather(
        &lane.hidden, lane.members, weights, lane.count, 1 / rows if trainer.combine == MEAN else 1,
        NULL,
    )
    learn(&trainer.learner, &lane.hidden.now, 1, word, 0, True)


cdef inline void predict(Trainer* trainer, Lane* lane) noexcept nogil:
    """Predict the lane's next word. Its members may have to wait for `pay_members`."""
    cdef int32_t word = trainer.plan.words[lane.at]
    if trainer.combine == CONCATENATE:
        if lane.tag_count == trainer.tag_slots:  # else a tag is unknown
            add_whole_window(trainer, lane)
            copy_members(trainer, lane, 0, lane.count)
            learn(&trainer.learner, &lane.hidden.now, 1, word, 0, True)
            lane.share = 1
        return
    lane.count = lane.tag_count
    if trainer.window:
        add_context(trainer, lane)
    if trainer.combine == EACH:
        predict_from_each(trainer, lane, word)
    elif lane.count:
        predict_from_mixture(trainer, lane, word)


cdef inline void pay_members(Trainer* trainer, Lane* lane) noexcept nogil:
    cdef bint side_by_side = trainer.combine == CONCATENATE
    if lane.share == 0:
        return
    if trainer.locked or side_by_side:
        return_changes(trainer, lane, 0, lane.count, side_by_side, lane.share)
    else:
        kernel.scatter(&lane.hidden, lane.members, NULL, lane.count, lane.share, NULL)
    lane.share = 0
