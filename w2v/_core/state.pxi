# The state of a worker, and the sampling that it does before it trains any of a job.

cpdef enum Combine:
    EACH  # Each input row predicts the word by itself, as in skip-gram and PV-DBOW.
    MEAN  # The input rows are combined into one vector, as in CBOW and PV-DM.
    SUM
    CONCATENATE


cdef struct SampledTokens:
    # These are the tokens of a job that survived subsampling. Their windows are drawn in advance
    # too, so that their rows can be prefetched. The positions below are indexes of `words`.
    int32_t* words
    int32_t* radii
    int32_t* distinct  # This is scratch for `count_segment`.
    float** rows  # Each points to a token's input row, or to the worker's copy of that row.
    int64_t count
    int64_t* offsets  # Text i lies between offsets i and i + 1.
    const int64_t* tags
    const int64_t* tag_offsets  # This is NULL for untagged texts.
    int64_t at  # The next segment starts here.
    int64_t stop  # The tokens from here on are only context.
    int64_t text  # The token `at` is in this text or a later one.
    double rate
    double rate_step  # The learning rate changes by this much with each token.


cdef struct Cursor:
    # A cursor trains the tokens from `at` to `stop`. cursors.pxi says why there are several.
    int64_t at
    int64_t stop
    int64_t text
    int64_t text_start
    int64_t text_end
    # These are the input rows of the current prediction: the text's tags, and then the context.
    float** inputs
    float* multipliers  # Each scales the learning rate of one input row.
    float* weights  # Each is an input row's weight in a mean or a sum.
    int64_t tag_count
    int64_t input_count
    Copy hidden  # The hidden layer is the mean, sum or concatenation of the input rows.
    float pending_scale  # The input rows have yet to get this multiple of the hidden gradient.


cdef enum:
    MATRICES = 5  # They are the words, subwords, documents, Huffman nodes and targets.


cdef struct WorkerState:
    OutputLayer layer
    SampledTokens tokens
    Cursor cursors[TILE_INPUTS]
    int64_t cursor_count  # This is 0 between segments.
    int64_t max_cursors
    Matrix words
    Matrix documents
    Matrix* matrices[MATRICES]  # The entry for the subwords may be NULL.
    Combine combine
    int64_t window  # This is 0 if words are not inputs.
    int64_t max_radius  # This is the window, or less if no text of the job is that long.

    # window.pxi buffers the rows of words with subwords in a ring.
    float* ring  # This is NULL if no row is buffered.
    int64_t oldest_slot
    int64_t first_buffered  # No token before this position has been in the ring.
    float overlap_damping  # `write_back` applies this to a buffered row.
    float overlap_damping_per_rate

    bint shrink_windows
    int64_t tile_inputs  # Up to this many input rows share a tile.
    int64_t tag_slots  # A concatenation holds this many tags.
    int64_t padding  # This word fills a concatenation beyond the ends of its text.
    bint has_multipliers

    # local_rows.pxi counts the uses of rows, and merges them.
    uint32_t* word_counts  # This scratch is NULL if no use is counted, and else all zeros.
    int32_t counted_words  # The words from this id on use no counted row.
    int64_t words_until_merge
    double pairs_per_word
    double longest_interval  # This is 0 unless the worker merges asynchronously.
    double progress  # This goes from 0 to 1 over the run.
    double progress_per_word
    double interval_divisor


cdef int64_t subsample(
    WorkerState* state, const int32_t* ids, int64_t start, int64_t stop, int64_t count,
    uint64_t key, int64_t position,
) noexcept nogil:
    """Append the survivors of ids[start:stop] to `count` sampled tokens, and return the new count.

    The high half of a token's random number decides whether it survives, and the low half gives
    its window. Every token is written and only the count depends on survival, to avoid a branch.
    """
    cdef int32_t* words = state.tokens.words
    cdef int32_t* radii = state.tokens.radii
    cdef const uint32_t* keep = state.layer.vocab.keep
    cdef uint64_t random, shrink = state.window if state.shrink_windows else 0
    cdef int64_t i, window = state.window
    cdef int32_t word
    for i in range(start, stop):
        word, random = ids[i], random_at(key, position + i)
        words[count] = word
        radii[count] = <int32_t>(window - <int64_t>((random & 0xFFFFFFFFULL) * shrink >> 32))
        # An unknown word has a negative id, which the mask turns into the harmless index 0.
        count += (word >= 0) & (random >> 32 <= keep[word & ~(word >> 31)])
    return count


cdef void begin_job(
    WorkerState* state, int64_t start, int64_t stop, uint64_t key, double rate, double final_rate
) noexcept nogil:
    """Prepare to train the sampled tokens from `start` to `stop`, with negatives from `key`."""
    cdef SampledTokens* tokens = &state.tokens
    cdef Matrix words = state.words
    cdef int64_t i
    for i in range(tokens.count if state.window else 0):
        tokens.rows[i] = row_of(&words, tokens.words[i])
    tokens.at, tokens.stop, tokens.text = start, stop, 0
    tokens.rate, tokens.rate_step = rate, (final_rate - rate) / max(1, stop - start)
    restart_pool(&state.layer.pool, key, stop - start)


cdef inline bint is_finished(const WorkerState* state) noexcept nogil:
    return state.cursor_count == 0 and state.tokens.at == state.tokens.stop
