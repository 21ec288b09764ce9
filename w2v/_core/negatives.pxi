# Drawing negative samples, and sharing each draw among several predictions.
#
# Fetching a negative's row from memory costs more than the arithmetic on it, so a draw is shared
# in three ways. _training/sharing.py decides how far each may go.
#
# 1. The inputs of a tile all meet the same set of negatives (Ji, Satish, Li and Dubey 2016,
#    "Parallelizing Word2Vec in Shared and Distributed Memory").
# 2. Sets are picked from a rolling pool of draws. A set takes `width` draws from each of `reuse`
#    places far apart in the pool, and the next set lies `width` draws further on. So a draw serves
#    `reuse` sets while its row is still in cache.
# 3. The cursors of a mini-batch (cursors.pxi) use the same sets. Each token's first tile takes the
#    first set, its second tile the second, and so on. These sets are "open" until the batch ends.
#
# Independent draws come in runs and gaps, whose harm sharing would multiply. So the sampling is
# stratified: the distribution is cut into equally likely strata, and each cycle of draws takes one
# from every stratum. Each cycle has its own order, or words that always came together would be
# learned as alike.

cdef enum:
    MAX_STRATA_BITS = 11  # There are at most 2**11 strata.
    ALIASES_AHEAD = 64  # An entry of the alias table is prefetched this many draws before its use.
    MAX_REFILL = 1024  # The pool is refilled with up to this many spare draws.
    SETS_AHEAD = 3  # A negative's row is prefetched this many sets before its first use.
    MAX_OPEN_SETS = 16  # This must be a power of two.


cdef struct NegativePool:
    int64_t set_size
    int64_t width
    int64_t reuse
    int64_t span  # A set is spread over this many entries of the pool.
    int64_t* picks  # These are the offsets of a set's entries from its first.
    int32_t* words
    float** rows
    int64_t at  # The first open set starts at this entry.
    int64_t filled
    int64_t open_sets
    int64_t max_open_sets
    int64_t refill
    uint64_t key
    uint64_t drawn


cdef inline uint64_t permute(uint64_t number, uint64_t key, int bits) noexcept nogil:
    """Permute the numbers below 2**bits. Each step is invertible, whatever the key."""
    cdef uint64_t mask = (1 << bits) - 1
    number = (number * (key | 1) + (key >> 16)) & mask
    number ^= number >> (bits + 1) // 2
    return (number * (key >> 32 | 1) + (key >> 48)) & mask


cdef void draw_negatives(
    const Vocab* vocab, int32_t* words, int64_t count, uint64_t key, uint64_t first
) noexcept nogil:
    """Write `count` draws of the key's sequence to `words`, starting with draw number `first`.

    The stratum gives the high bits of a uniform number, which is multiplied by the vocabulary's
    size. The product's high half is a column of the alias table, and its low half picks the side.
    """
    cdef uint64_t products[ALIASES_AHEAD]
    cdef uint64_t random, product, at, order = 0
    cdef int bits = 1
    cdef int64_t i
    cdef int32_t stays
    cdef Alias alias
    while bits < MAX_STRATA_BITS and 1 << bits < vocab.size:
        bits += 1
    for i in range(count + ALIASES_AHEAD):
        if i >= ALIASES_AHEAD:
            product = products[i % ALIASES_AHEAD]
            alias = vocab.aliases[product >> 32]
            stays = -<int32_t>(<uint32_t>product < alias.threshold)
            words[i - ALIASES_AHEAD] = (<int32_t>(product >> 32) & stays) | (alias.other & ~stays)
        if i < count:
            at = first + i
            if i == 0 or at & ((1 << bits) - 1) == 0:
                order = random_at(~key, at >> bits)
            random = permute(at, order, bits) << (64 - bits) | random_at(key, at) >> bits
            product = (random >> 32) * vocab.size + (<uint32_t>random * vocab.size >> 32)
            products[i % ALIASES_AHEAD] = product
            prefetch(vocab.aliases + (product >> 32))


cdef allocate_pool(
    NegativePool* pool, Buffer buffer, int64_t set_size, int64_t reuse, int64_t spacing
):
    """Lay out a pool in which a draw serves up to `reuse` sets, which lie `spacing` sets apart."""
    pool.set_size = set_size
    pool.width = max(1, (set_size + reuse - 1) // reuse)
    pool.reuse = max(1, (set_size + pool.width - 1) // pool.width)
    pool.span = ((pool.reuse - 1) * spacing + 1) * pool.width
    cdef int64_t j, ahead = (pool.max_open_sets + SETS_AHEAD) * pool.width
    cdef int64_t entries = pool.span + ahead + MAX_REFILL
    pool.picks = <int64_t*>buffer.reserve(set_size * 8 + entries * 12)
    pool.rows = <float**>(pool.picks + set_size)
    pool.words = <int32_t*>(pool.rows + entries)
    for j in range(set_size):
        pool.picks[j] = j // pool.width * spacing * pool.width + j % pool.width


cdef void restart_pool(NegativePool* pool, uint64_t key, int64_t expected_sets) noexcept nogil:
    pool.key, pool.drawn = key, 0
    pool.at = pool.filled = pool.open_sets = 0
    pool.refill = min(expected_sets * pool.width, MAX_REFILL)


cdef void refill_pool(OutputLayer* layer, int64_t wanted) noexcept nogil:
    """Move the entries that are still needed to the front, and draw until `wanted` are there."""
    cdef NegativePool* pool = &layer.pool
    cdef int64_t i, kept = pool.filled - pool.at
    memmove(pool.rows, pool.rows + pool.at, kept * sizeof(float*))
    memmove(pool.words, pool.words + pool.at, kept * sizeof(int32_t))
    pool.at, pool.filled = 0, wanted + pool.refill
    draw_negatives(&layer.vocab, pool.words + kept, pool.filled - kept, pool.key, pool.drawn)
    for i in range(kept, pool.filled):
        pool.rows[i] = row_of(&layer.targets, pool.words[i])
    pool.drawn += pool.filled - kept


cdef void prime_pool(OutputLayer* layer) noexcept nogil:
    """Make a job's first draws, unless they have been made, and prefetch their rows."""
    cdef NegativePool* pool = &layer.pool
    cdef int64_t i, wanted = pool.span + SETS_AHEAD * pool.width
    if pool.drawn == 0 and pool.set_size:
        refill_pool(layer, wanted)
        for i in range(min(wanted, SETS_AHEAD * pool.set_size)):
            prefetch_row(layer, &layer.targets, pool.rows[i])


cdef inline int64_t open_set(OutputLayer* layer, int64_t number) noexcept nogil:
    """Return the first entry of the open set with this number, which may be the next to open."""
    cdef NegativePool* pool = &layer.pool
    cdef int64_t i, wanted = pool.span + (number + SETS_AHEAD) * pool.width
    if number == pool.open_sets:
        pool.open_sets += 1
        if pool.at + wanted > pool.filled:
            refill_pool(layer, wanted)
        prefetch(pool.rows + pool.at + wanted + LINE_FLOATS)
        prefetch(pool.words + pool.at + wanted + LINE_FLOATS)
        for i in range(pool.at + wanted - pool.width, pool.at + wanted):
            prefetch_row(layer, &layer.targets, pool.rows[i])
    return pool.at + number * pool.width


cdef inline void close_sets(NegativePool* pool) noexcept nogil:
    pool.at += pool.open_sets * pool.width
    pool.open_sets = 0


cdef inline bint is_in_set(const NegativePool* pool, int64_t first, int32_t word) noexcept nogil:
    cdef int64_t i
    for i in range(pool.set_size):
        if pool.words[first + pool.picks[i]] == word:
            return True
    return False
