# The order of training: a stretch of the plan is cut into lanes, which take a word each in turn.

cdef enum:
    SHORTEST_LANE = 16  # words, and two more for each that the window reaches


cdef void open_lanes(Trainer* trainer, int64_t words) noexcept nogil:
    cdef Plan* plan = &trainer.plan
    cdef Lane* lane
    cdef int64_t i, count = words // (SHORTEST_LANE + 2 * trainer.reach)
    if trainer.word_counts != NULL:
        count_stretch(trainer, plan.at, plan.at + words)
    trainer.words_to_merge -= words
    trainer.progress += words * trainer.progress_per_word
    trainer.lane_count = count = max(1, min(count, trainer.most_lanes))
    for i in range(count):
        lane = &trainer.lanes[i]
        lane.at = plan.at + words * i // count
        lane.stop, lane.text = plan.at + words * (i + 1) // count, plan.text
        begin_text(trainer, lane)
        plan.text = lane.text
    if trainer.slots != NULL:
        fill_window(trainer, plan.at)
    plan.at += words
    open_pool(&trainer.learner)


cdef void close_lanes(Trainer* trainer) noexcept nogil:
    if trainer.slots != NULL:
        empty_window(trainer, trainer.plan.at - 1)
    trainer.plan.text, trainer.lane_count = trainer.lanes[trainer.lane_count - 1].text, 0
    if trainer.longest_interval and trainer.words_to_merge <= 0:
        merge_local_rows(trainer, False)
        begin_interval(
            trainer, merge_interval(trainer.longest_interval, trainer.progress, trainer.shortening)
        )


cdef inline bint share_a_tag(const Lane* one, const Lane* other) noexcept nogil:
    cdef int64_t i
    cdef bint found = False
    for i in range(min(one.tag_count, other.tag_count)):
        found |= one.members[i] == other.members[i]
    return found


cdef inline void end_party(Trainer* trainer, Lane* first, Lane* end) noexcept nogil:
    close_sets(&trainer.learner)
    while first < end:
        pay_members(trainer, first)
        first += 1


cdef int64_t step(Trainer* trainer) noexcept nogil:
    """Train a word of each lane that has one left, and return how many did.

    Neighbouring lanes form a party, which shares its negatives, unless they share a tag: a
    document that met each negative several times would learn the noise.
    """
    cdef Learner* learner = &trainer.learner
    cdef Lane* party = trainer.lanes
    cdef Lane* lane
    cdef int64_t i, trained = 0, ahead = AHEAD if trainer.lane_count == 1 else 1
    learner.tile.rate = <float>trainer.plan.rate
    trainer.way = min(1, trainer.way_per_rate * learner.tile.rate)
    for i in range(trainer.lane_count):
        lane = &trainer.lanes[i]
        if lane.at == lane.stop:
            continue
        if lane.at == lane.end:
            begin_text(trainer, lane)
        if lane != party and share_a_tag(lane, lane - 1):
            end_party(trainer, party, lane)
            party = lane
        look_ahead(trainer, lane.at, ahead)
        if trainer.slots != NULL:
            exchange_input(trainer, lane.at - trainer.reach - 1, lane.at + trainer.reach)
        predict(trainer, lane)
        lane.at += 1
        trained += 1
    end_party(trainer, party, trainer.lanes + trainer.lane_count)
    trainer.plan.rate += trained * trainer.plan.rate_step
    return trained


cdef void train_words(Trainer* trainer, int64_t words, int64_t stretch) noexcept nogil:
    """Train `words` more of the plan. New lanes are laid over at most `stretch` of them.

    Only when a stretch has been trained to its end do the shared weights have all of it.
    """
    cdef Plan* plan = &trainer.plan
    cdef Lane* last
    cdef int64_t most
    while words > 0 and not is_finished(trainer):
        if trainer.lane_count == 0:
            most = trainer.words_to_merge if trainer.longest_interval else stretch
            open_lanes(trainer, min(stretch, most, plan.stop - plan.at))
        words -= step(trainer)
        last = &trainer.lanes[trainer.lane_count - 1]  # none is longer
        if last.at == last.stop:
            close_lanes(trainer)
