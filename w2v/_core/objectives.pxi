# The objectives. Each chooses output rows and labels for the inputs already in the tile.

cdef enum:
    POOL_STEPS = 256  # tiles served by one bulk draw
    POOL_AHEAD = 4  # tiles between prefetching a negative and its first use


cdef struct Pool:
    # A rolling pool of negatives. Each tile advances it by `width` draws and takes `count`
    # entries from `reuse` places far apart in it. So a draw serves `reuse` tiles of unrelated
    # words while its row is still in cache.
    int count
    int width
    int reuse
    int64_t span  # from a tile's first entry to just past its last
    int64_t* picks
    int32_t* words
    float** rows
    int64_t at
    int64_t filled
    uint64_t key
    uint64_t drawn


cdef struct Learner:
    Tile tile
    float* outputs[TILE_OUTPUTS]
    Vocab vocab
    Matrix nodes
    Matrix targets
    Pool pool
    Merges merges
    double loss
    int64_t pairs


cdef inline void fetch_row(Learner* learner, const Matrix* matrix, const float* row) noexcept nogil:
    cdef Tile* tile = &learner.tile
    cdef int64_t size = matrix.size + (matrix.hot_count != 0)  # with its count of uses
    if tile.upcoming_count < TILE_UPCOMING:
        tile.upcoming[tile.upcoming_count] = Span(row, size)
        tile.upcoming_count += 1
    else:
        fetch_floats(row, size, matrix.frozen)


cdef inline void update(Learner* learner, int count, uint32_t labels) noexcept nogil:
    learner.tile.output_count, learner.tile.labels = count, labels
    learner.loss += kernel.update(&learner.tile)
    learner.tile.upcoming_count = 0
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
            count_use(&learner.merges, &learner.nodes, learner.outputs[j], 1)
        update(learner, count, labels)
        step += count


cdef inline void fetch_path(Learner* learner, int32_t word) noexcept nogil:
    # Nodes near the root are always in cache.
    cdef const Matrix* nodes = &learner.nodes
    cdef int64_t step, end = learner.vocab.path_offsets[word + 1]
    for step in range(learner.vocab.path_offsets[word] + 8, end):
        fetch_row(learner, nodes, row_of(nodes, learner.vocab.path_steps[step] >> 1))


cdef inline int64_t pool_capacity(const Pool* pool) noexcept nogil:
    return pool.span + (POOL_STEPS + POOL_AHEAD + 1) * pool.width


cdef void refill_pool(Learner* learner, int64_t steps) noexcept nogil:
    cdef Pool* pool = &learner.pool
    cdef int64_t i, kept = pool.filled - pool.at
    memmove(pool.rows, pool.rows + pool.at, kept * sizeof(float*))
    pool.at, pool.filled = 0, pool.span + (steps + POOL_AHEAD) * pool.width
    draw_words(&learner.vocab, pool.words + kept, pool.filled - kept, pool.key, pool.drawn)
    for i in range(kept, pool.filled):
        pool.rows[i] = row_of(&learner.targets, pool.words[i])
    pool.drawn += pool.filled - kept


cdef void restart_pool(Learner* learner, uint64_t key, int64_t expected_tiles) noexcept nogil:
    cdef Pool* pool = &learner.pool
    cdef int64_t i
    pool.key, pool.drawn, pool.at, pool.filled = key, 0, 0, 0
    refill_pool(learner, min(expected_tiles, POOL_STEPS))
    for i in range(min(pool.filled, POOL_AHEAD * pool.count)):
        fetch_row(learner, &learner.targets, pool.rows[i])


cdef void update_in_parts(Learner* learner, float** rows, float* target) noexcept nogil:
    # For more negatives than a tile holds, or one that is the target itself and is left out.
    cdef int i, count = 1
    cdef uint32_t labels = 1
    for i in range(learner.pool.count):
        if count == TILE_OUTPUTS:
            update(learner, count, labels)
            count, labels = 0, 0
        learner.outputs[count] = rows[learner.pool.picks[i]]
        count += learner.outputs[count] != target
    update(learner, count, labels)


cdef inline void learn_negatives(Learner* learner, float* target) noexcept nogil:
    cdef Pool* pool = &learner.pool
    cdef int64_t i, count = 0, width = pool.width, most = min(pool.count, TILE_OUTPUTS - 1)
    if pool.at + pool.span + POOL_AHEAD * width > pool.filled:
        refill_pool(learner, POOL_STEPS)
    cdef float** rows = pool.rows + pool.at
    cdef float** newest = rows + pool.span - width
    cdef const int64_t* picks = pool.picks
    pool.at += width
    learner.outputs[0] = target
    while count < most and rows[picks[count]] != target:
        learner.outputs[count + 1] = rows[picks[count]]
        count += 1
    if count == pool.count:
        update(learner, pool.count + 1, 1)
    else:
        update_in_parts(learner, rows, target)
    count_use(&learner.merges, &learner.targets, target, 1)
    for i in range(width):
        count_use(&learner.merges, &learner.targets, newest[i], pool.reuse)
        fetch_row(learner, &learner.targets, newest[i + POOL_AHEAD * width])


cdef inline void learn(
    Learner* learner, float** inputs, int64_t count, int32_t word
) noexcept nogil:
    """Move the inputs, in place, towards predicting the word."""
    learner.tile.inputs, learner.tile.input_count = inputs, <int>count
    if learner.nodes.shared != NULL:
        learn_path(learner, word)
    if learner.targets.shared != NULL:
        learn_negatives(learner, row_of(&learner.targets, word))
