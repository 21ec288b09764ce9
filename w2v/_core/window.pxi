# The input rows in the window. A word with subwords is buffered unless it is local: it is composed
# once as it enters the window, trained as a copy, and its change added to its rows as it leaves.

cdef enum:
    AHEAD = 4  # words between prefetching a row and its first use
    PLAN_AHEAD = 24  # and the same for the plan itself


cdef inline void exchange_input(Trainer* trainer, int64_t old, int64_t new) noexcept nogil:
    """Return the copy of one word of the plan, and make one of another in its slot.

    Either may lie outside the plan, or have no copy.
    """
    cdef Plan* plan = &trainer.plan
    cdef const Matrix* words = &trainer.words
    cdef Copy copy = slot_copy(trainer.slots, trainer.oldest, words.size)
    cdef Upcoming* upcoming = &trainer.learner.tile.upcoming
    if trainer.first_buffered <= old < plan.count and not is_local(words, plan.words[old]):
        if not words.frozen:
            return_copy(words, plan.words[old], &copy, trainer.way, upcoming, False)
    if 0 <= new < plan.count and not is_local(words, plan.words[new]):
        take_copy(words, plan.words[new], &copy, upcoming, False)
        plan.rows[new] = copy.now
    trainer.oldest = 0 if trainer.oldest == 2 * trainer.reach else trainer.oldest + 1


cdef void fill_window(Trainer* trainer, int64_t at) noexcept nogil:
    """Make the window ready to slide to `at`."""
    cdef int64_t i
    trainer.oldest, trainer.first_buffered = 0, max(0, at - trainer.reach)
    for i in range(at - trainer.reach, at + trainer.reach):
        exchange_input(trainer, -1, i)


cdef void empty_window(Trainer* trainer, int64_t at) noexcept nogil:
    """Return every copy in the window around `at`."""
    cdef int64_t i
    for i in range(at - trainer.reach, at + trainer.reach + 1):
        exchange_input(trainer, i, -1)


cdef inline void fetch_bag(Trainer* trainer, int64_t at) noexcept nogil:
    """Prefetch the subwords of a word, and the tables that lead to those of later ones."""
    cdef Plan* plan = &trainer.plan
    cdef const Matrix* words = &trainer.words
    cdef int64_t i, last = plan.count - 1
    cdef int32_t word = plan.words[min(at, last)], later = plan.words[min(at + AHEAD, last)]
    prefetch(words.bag_offsets + plan.words[min(at + 2 * AHEAD, last)])
    prefetch(words.bag_rows + words.bag_offsets[later])
    prefetch(words.bag_rows + words.bag_offsets[later + 1])
    if not is_local(words, word):
        for i in range(words.bag_offsets[word], words.bag_offsets[word + 1]):
            fetch_row(&trainer.learner, words, row_of(words.subwords, words.bag_rows[i]))


cdef inline void look_ahead(Trainer* trainer, int64_t at, int64_t ahead) noexcept nogil:
    """Prefetch for the word `ahead` places on, and before that the tables that lead to its rows."""
    cdef Plan* plan = &trainer.plan
    cdef Learner* learner = &trainer.learner
    cdef const Vocab* vocab = &learner.vocab
    cdef const Matrix* words = &trainer.words
    cdef int64_t last = plan.count - 1, edge = at + trainer.reach
    cdef int32_t word = plan.words[min(at + ahead, last)]
    # The processor does not see these slow streams among the rows.
    prefetch(plan.words + at + PLAN_AHEAD)
    if trainer.window:
        prefetch(plan.radii + at + PLAN_AHEAD)
        prefetch(plan.rows + edge + PLAN_AHEAD)
        fetch_row(learner, words, plan.rows[min(edge + ahead, last)])
        if words.subwords != NULL:
            fetch_bag(trainer, edge + ahead)
    if learner.targets.shared != NULL:
        fetch_row(learner, &learner.targets, row_of(&learner.targets, word))
    if learner.nodes.shared != NULL:
        prefetch(vocab.path_offsets + plan.words[min(at + 3 * ahead, last)])
        prefetch(vocab.path_steps + vocab.path_offsets[plan.words[min(at + 2 * ahead, last)]])
        fetch_path(learner, word)
