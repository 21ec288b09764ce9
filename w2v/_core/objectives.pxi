# The objectives. Each chooses output rows and labels for the inputs already in the tile.

cdef enum:
    MOST_BULK = 1024  # negatives drawn at once
    SETS_AHEAD = 3  # between prefetching a negative and its first use
    MOST_OPEN_SETS = 16


cdef struct Pool:
    # A rolling pool of negatives. A set of `count` is picked from `reuse` places far apart in it,
    # and the next set lies `width` draws further on. So a draw serves `reuse` sets while its row
    # is still in cache. A party of lanes shares the open sets: each word's first tile takes the
    # first of them, its second tile the second, and so on.
    int64_t count
    int64_t width
    int64_t reuse
    int64_t span  # from a set's first entry to just past its last
    int64_t* picks
    int32_t* words
    float** rows
    int64_t at  # the first open set's first entry
    int64_t filled
    int64_t open_sets
    int64_t most_open_sets
    int64_t bulk
    uint64_t key
    uint64_t drawn


cdef struct Learner:
    Tile tile
    float* outputs[TILE_OUTPUTS]
    # Lone inputs, and their targets, that wait to meet the first open set in one tile.
    float* waiting_inputs[TILE_INPUTS]
    float* waiting_targets[TILE_INPUTS]
    int waiting
    bint batches  # whether any may wait
    uint32_t most_upcoming  # rows that may wait for a kernel to fetch them
    Vocab vocab
    Matrix nodes
    Matrix targets
    Pool pool
    Sampler sampler
    double loss
    int64_t pairs  # of an input and an output row, which is what the loss covers
    int64_t trained_pairs  # of an input and the word that it predicts


cdef inline void fetch_row(Learner* learner, const Matrix* matrix, const float* row) noexcept nogil:
    cdef Upcoming* upcoming = &learner.tile.upcoming
    if matrix.frozen or matrix.size != learner.tile.size:
        fetch_floats(row, matrix.size, matrix.frozen)
        return
    if upcoming.added - upcoming.taken == learner.most_upcoming:
        fetch_floats(upcoming.rows[upcoming.taken % UPCOMING], matrix.size, False)
        upcoming.taken += 1
    upcoming.rows[upcoming.added % UPCOMING] = row
    upcoming.added += 1


cdef inline void update(Learner* learner, int count, uint32_t labels) noexcept nogil:
    learner.tile.output_count, learner.tile.labels = count, labels
    learner.sampler.pairs_left -= count * learner.tile.input_count
    if learner.sampler.pairs_left < 0:
        sample_pair(&learner.sampler, &learner.tile)
    learner.loss += kernel.update(&learner.tile)
    learner.pairs += count * learner.tile.input_count


cdef inline void learn_path(Learner* learner, int32_t word) noexcept nogil:
    cdef int64_t step = learner.vocab.path_offsets[word]
    cdef int64_t end = learner.vocab.path_offsets[word + 1]
    cdef uint32_t labels, entry
    cdef int count, j
    while step < end:
        count, labels = <int>min(end - step, TILE_OUTPUTS), 0
        for j in range(count):
            entry = learner.vocab.path_steps[step + j]
            labels |= (entry & 1) << j
            learner.outputs[j] = row_of(&learner.nodes, entry >> 1)
        update(learner, count, labels)
        step += count


cdef inline void fetch_path(Learner* learner, int32_t word) noexcept nogil:
    # Nodes near the root are always in cache.
    cdef const Matrix* nodes = &learner.nodes
    cdef int64_t step, end = learner.vocab.path_offsets[word + 1]
    for step in range(learner.vocab.path_offsets[word] + 8, end):
        fetch_row(learner, nodes, row_of(nodes, learner.vocab.path_steps[step] >> 1))


cdef void restart_pool(Pool* pool, uint64_t key, int64_t expected_sets) noexcept nogil:
    pool.key, pool.drawn = key, 0
    pool.at = pool.filled = pool.open_sets = 0
    pool.bulk = min(expected_sets * pool.width, MOST_BULK)


cdef void refill_pool(Learner* learner, int64_t wanted) noexcept nogil:
    cdef Pool* pool = &learner.pool
    cdef int64_t i, kept = pool.filled - pool.at
    memmove(pool.rows, pool.rows + pool.at, kept * sizeof(float*))
    memmove(pool.words, pool.words + pool.at, kept * sizeof(int32_t))
    pool.at, pool.filled = 0, wanted + pool.bulk
    draw_words(&learner.vocab, pool.words + kept, pool.filled - kept, pool.key, pool.drawn)
    for i in range(kept, pool.filled):
        pool.rows[i] = row_of(&learner.targets, pool.words[i])
    pool.drawn += pool.filled - kept


cdef void open_pool(Learner* learner) noexcept nogil:
    cdef Pool* pool = &learner.pool
    cdef int64_t i, wanted = pool.span + SETS_AHEAD * pool.width
    if pool.drawn == 0 and pool.count:
        refill_pool(learner, wanted)
        for i in range(min(wanted, SETS_AHEAD * pool.count)):
            fetch_row(learner, &learner.targets, pool.rows[i])


cdef inline int64_t take_set(Learner* learner, int64_t number) noexcept nogil:
    """Return the first entry of an open set, or of the next."""
    cdef Pool* pool = &learner.pool
    cdef int64_t i, wanted = pool.span + (number + SETS_AHEAD) * pool.width
    if number == pool.open_sets:
        pool.open_sets += 1
        if pool.at + wanted > pool.filled:
            refill_pool(learner, wanted)
        prefetch(pool.rows + pool.at + wanted + LINE_FLOATS)
        prefetch(pool.words + pool.at + wanted + LINE_FLOATS)
        for i in range(pool.at + wanted - pool.width, pool.at + wanted):
            fetch_row(learner, &learner.targets, pool.rows[i])
    return pool.at + number * pool.width


cdef inline void learn_set(Learner* learner, int64_t first, int32_t word) noexcept nogil:
    # A negative that is the word itself is left out. A tile gets one block of outputs, since a
    # common word in a later block would be fed its own effect on the inputs, and grow without
    # bound. A Huffman path may fill several, because its nodes always come in the same order.
    cdef const int64_t* picks = learner.pool.picks
    cdef const int32_t* words = learner.pool.words + first
    cdef float** rows = learner.pool.rows + first
    cdef int64_t i
    cdef int count = 1
    cdef uint32_t labels = 1
    for i in range(learner.pool.count):
        if count == BLOCK_OUTPUTS:
            update(learner, count, labels)
            count, labels, learner.tile.targets = 0, 0, NULL
        if words[picks[i]] != word:
            learner.outputs[count] = rows[picks[i]]
            count += 1
    update(learner, count, labels)


cdef inline bint is_in_set(const Pool* pool, int64_t first, int32_t word) noexcept nogil:
    cdef int64_t i
    for i in range(pool.count):
        if pool.words[first + pool.picks[i]] == word:
            return True
    return False


cdef inline void close_sets(Learner* learner) noexcept nogil:
    """Train the inputs that wait, and roll the pool past the open sets."""
    cdef Pool* pool = &learner.pool
    cdef Tile* tile = &learner.tile
    if learner.waiting:
        tile.inputs, tile.input_count = learner.waiting_inputs, learner.waiting
        tile.targets, learner.outputs[0] = learner.waiting_targets, learner.waiting_targets[0]
        learn_set(learner, pool.at, -1)
        tile.targets, learner.waiting = NULL, 0
    pool.at, pool.open_sets = pool.at + pool.open_sets * pool.width, 0


cdef inline void learn(
    Learner* learner, float** inputs, int64_t count, int32_t word, int64_t tile, bint may_wait
) noexcept nogil:
    """Move the inputs, in place, towards predicting the word, as its `tile`th tile.

    A lone input that may wait has moved only once the sets are closed.
    """
    cdef Pool* pool = &learner.pool
    cdef int64_t first, number = tile & (pool.most_open_sets - 1)
    cdef float* target
    if tile and number == 0:
        close_sets(learner)
    learner.tile.inputs, learner.tile.input_count = inputs, <int>count
    learner.trained_pairs += count
    if learner.nodes.shared != NULL:
        learn_path(learner, word)
    if learner.targets.shared == NULL:
        return
    first, target = take_set(learner, number), row_of(&learner.targets, word)
    if may_wait and learner.batches and not is_in_set(pool, first, word):
        learner.waiting_inputs[learner.waiting] = inputs[0]
        learner.waiting_targets[learner.waiting] = target
        learner.waiting += 1
    else:
        learner.outputs[0] = target
        learn_set(learner, first, word)
