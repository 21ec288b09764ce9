# The sliding window: buffering the rows that are in it, and prefetching those that will enter it.
#
# Composing a word from its subwords for each prediction would be slow. So, unless its row is local,
# a word with subwords is buffered: it is composed once as it enters the window, trained as a copy,
# and written back as it leaves. The copies live in a ring with one slot for each window position.

cdef enum:
    ROWS_AHEAD = 4  # A row is prefetched this many tokens before its first use.
    TOKENS_AHEAD = 24  # The arrays of sampled tokens are prefetched this many entries ahead.


cdef inline void slide_window(WorkerState* state, int64_t leaving, int64_t entering) noexcept nogil:
    """Write back the token at position `leaving`, and buffer the one at `entering` in its slot.

    A position is ignored if it is outside the job, or if its word is local.
    """
    cdef SampledTokens* tokens = &state.tokens
    cdef const Matrix* words = &state.words
    cdef float* slot = state.ring + 2 * state.oldest_slot * whole_lines(words.size)
    cdef Copy copy = Copy(slot, slot + whole_lines(words.size), words.size)
    cdef PrefetchQueue* queue = &state.layer.tile.queue
    if state.first_buffered <= leaving < tokens.count:
        if not is_local(words, tokens.words[leaving]) and not words.frozen:
            write_back(words, tokens.words[leaving], &copy, state.overlap_damping, queue, False)
    if 0 <= entering < tokens.count and not is_local(words, tokens.words[entering]):
        read_copy(words, tokens.words[entering], &copy, queue, False)
        tokens.rows[entering] = copy.current
    state.oldest_slot = 0 if state.oldest_slot == 2 * state.max_radius else state.oldest_slot + 1


cdef void fill_window(WorkerState* state, int64_t at) noexcept nogil:
    """Buffer the window around `at`, except for its last token, which the first slide adds."""
    cdef int64_t i
    state.oldest_slot, state.first_buffered = 0, max(0, at - state.max_radius)
    for i in range(at - state.max_radius, at + state.max_radius):
        slide_window(state, -1, i)


cdef void empty_window(WorkerState* state, int64_t at) noexcept nogil:
    """Write back every buffered row of the window around `at`."""
    cdef int64_t i
    for i in range(at - state.max_radius, at + state.max_radius + 1):
        slide_window(state, i, -1)


cdef inline void prefetch_subwords(WorkerState* state, int64_t at) noexcept nogil:
    """Prefetch a token's subwords, and the tables that lead to later tokens' subwords."""
    cdef SampledTokens* tokens = &state.tokens
    cdef const Matrix* words = &state.words
    cdef int64_t i, last = tokens.count - 1
    cdef int32_t word = tokens.words[min(at, last)]
    cdef int32_t later = tokens.words[min(at + ROWS_AHEAD, last)]
    prefetch(words.subword_offsets + tokens.words[min(at + 2 * ROWS_AHEAD, last)])
    prefetch(words.subword_rows + words.subword_offsets[later])
    prefetch(words.subword_rows + words.subword_offsets[later + 1])
    if not is_local(words, word):
        for i in range(words.subword_offsets[word], words.subword_offsets[word + 1]):
            prefetch_row(&state.layer, words, row_of(words.subwords, words.subword_rows[i]))


cdef inline void prefetch_ahead(WorkerState* state, int64_t at, int64_t ahead) noexcept nogil:
    """Prefetch the rows for the token `ahead` positions on, and the tables for later tokens."""
    cdef SampledTokens* tokens = &state.tokens
    cdef OutputLayer* layer = &state.layer
    cdef const Vocab* vocab = &layer.vocab
    cdef const Matrix* words = &state.words
    cdef int64_t last = tokens.count - 1, edge = at + state.max_radius
    cdef int32_t word = tokens.words[min(at + ahead, last)]
    # The hardware prefetcher does not notice these slow streams among all the rows.
    prefetch(tokens.words + at + TOKENS_AHEAD)
    if state.window:
        prefetch(tokens.radii + at + TOKENS_AHEAD)
        prefetch(tokens.rows + edge + TOKENS_AHEAD)
        prefetch_row(layer, words, tokens.rows[min(edge + ahead, last)])
        if words.subwords != NULL:
            prefetch_subwords(state, edge + ahead)
    if layer.targets.shared != NULL:
        prefetch_row(layer, &layer.targets, row_of(&layer.targets, word))
    if layer.nodes.shared != NULL:
        prefetch(vocab.path_offsets + tokens.words[min(at + 3 * ahead, last)])
        prefetch(vocab.path_steps + vocab.path_offsets[tokens.words[min(at + 2 * ahead, last)]])
        prefetch_path(layer, word)
