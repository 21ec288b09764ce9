# What a worker knows of its job before it trains any of it, and where it stands.

cpdef enum Combine:
    EACH  # skip-gram and PV-DBOW
    MEAN  # CBOW and PV-DM
    SUM
    CONCATENATE


cdef struct Plan:
    # The tokens of a job that survived subsampling, with everything random already drawn.
    int32_t* words
    int32_t* radii
    int32_t* distinct  # room for the words, each once
    float** rows  # of the words as inputs
    int64_t count
    int64_t* offsets
    const int64_t* tags
    const int64_t* tag_offsets  # NULL for untagged texts
    int64_t at  # the first word that no lane has been given
    int64_t stop
    int64_t text  # no later than that word's
    double rate
    double rate_step


cdef struct Lane:
    # One of the stretches of a job that are trained side by side, a word of each in turn. Their
    # predictions are unrelated, so they can share negatives.
    int64_t at
    int64_t stop
    int64_t text
    int64_t first  # of the text
    int64_t end
    # The rows behind the current prediction: the text's tags, then the context.
    float** members
    float* locks
    float* weights
    int64_t tag_count
    int64_t count
    Copy hidden
    float share  # of the hidden layer's change that the members are still owed, or 0


cdef enum:
    MATRICES = 5


cdef struct Trainer:
    Learner learner
    Plan plan
    Lane lanes[TILE_INPUTS]
    int64_t lane_count  # 0 if no stretch is under way
    int64_t most_lanes
    Matrix words
    Matrix documents
    Matrix* matrices[MATRICES]  # all of them, with NULL for absent subwords
    Combine combine
    int64_t window  # 0 if words are not inputs
    int64_t reach  # the window, or less if no text of the job is that long
    float* slots  # a ring of the buffered rows in the window
    int64_t oldest
    int64_t first_buffered  # the first word of the plan that has been in it
    float way  # The share of its error that an input corrects while it is in the window.
    float way_per_rate
    bint shrink_windows
    int64_t group  # how many inputs share a tile
    int64_t tag_slots  # of a concatenation
    int64_t padding  # the word that fills a concatenation past the ends of its text
    bint locked
    uint32_t* word_counts  # NULL if no use is counted, and all zero between stretches
    int32_t counted_words  # Later words use no counted row.
    int64_t words_to_merge
    double pairs_per_word
    double longest_interval  # 0 unless the worker merges by itself
    double progress  # through the run, from 0 to 1
    double progress_per_word
    double shortening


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
    for i in range(plan.count if trainer.window else 0):
        plan.rows[i] = row_of(&words, plan.words[i])
    plan.at, plan.stop, plan.text = start, stop, 0
    plan.rate, plan.rate_step = rate, (final_rate - rate) / max(1, stop - start)
    restart_pool(&trainer.learner.pool, key, stop - start)


cdef inline bint is_finished(const Trainer* trainer) noexcept nogil:
    return trainer.lane_count == 0 and trainer.plan.at == trainer.plan.stop
