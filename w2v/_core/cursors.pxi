# The order of training, and its main loop, `train_words`.
#
# A job is trained in segments, which end where the worker must merge or return to Python. A segment
# is divided among cursors, and each step trains one token at every cursor. Plain text has one
# cursor. Doc2Vec has several, because a document that met the same negative in successive tokens
# would learn the noise. Cursors lie far apart, so they are usually in different documents, and can
# share their negatives harmlessly as a mini-batch.

cdef enum:
    MIN_CURSOR_TOKENS = 16  # A cursor gets at least this many tokens, plus the width of a window.


cdef int64_t lay_out_cursor(
    const WorkerState* state, Cursor* cursor, float* block, int64_t tags
) noexcept:
    """Return how many floats a cursor's arrays take, and put them in `block` if it is given."""
    cdef int64_t size = state.words.size
    cdef int64_t hidden = whole_lines(max(state.layer.tile.size, state.tile_inputs * size))
    cdef int64_t radius = state.window if state.combine == CONCATENATE else state.max_radius
    cdef int64_t inputs = tags + 2 * radius + SPARE_POINTERS
    if block != NULL:
        cursor.hidden = Copy(block, block + hidden, size)
        cursor.inputs = <float**>(block + 2 * hidden)
        cursor.multipliers = <float*>(cursor.inputs + inputs)
        cursor.weights = cursor.multipliers + inputs
    return whole_lines(2 * hidden + 4 * inputs)


cdef void begin_segment(WorkerState* state, int64_t words) noexcept nogil:
    """Count the uses in the job's next `words` tokens, and divide the tokens among cursors."""
    cdef SampledTokens* tokens = &state.tokens
    cdef Cursor* cursor
    cdef int64_t i, count = words // (MIN_CURSOR_TOKENS + 2 * state.max_radius)
    if state.word_counts != NULL:
        count_segment(state, tokens.at, tokens.at + words)
    state.words_until_merge -= words
    state.progress += words * state.progress_per_word
    state.cursor_count = count = max(1, min(count, state.max_cursors))
    for i in range(count):
        cursor = &state.cursors[i]
        cursor.at = tokens.at + words * i // count
        cursor.stop = tokens.at + words * (i + 1) // count
        cursor.text = tokens.text
        begin_text(state, cursor)
        tokens.text = cursor.text
    if state.ring != NULL:
        fill_window(state, tokens.at)
    tokens.at += words
    prime_pool(&state.layer)


cdef void end_segment(WorkerState* state) noexcept nogil:
    """Write back the buffered rows, and merge the local rows if an interval has ended."""
    if state.ring != NULL:
        empty_window(state, state.tokens.at - 1)
    state.tokens.text = state.cursors[state.cursor_count - 1].text
    state.cursor_count = 0
    if state.longest_interval and state.words_until_merge <= 0:
        merge_local_rows(state, False)
        schedule_merge(state)


cdef inline bint share_a_tag(const Cursor* one, const Cursor* other) noexcept nogil:
    cdef int64_t i
    cdef bint found = False
    for i in range(min(one.tag_count, other.tag_count)):
        found |= one.inputs[i] == other.inputs[i]
    return found


cdef inline void end_batch(WorkerState* state, Cursor* first, Cursor* end) noexcept nogil:
    """Finish the updates of the mini-batch that the cursors from `first` up to `end` form."""
    flush_batch(&state.layer)
    while first < end:
        apply_gradient(state, first)
        first += 1


cdef int64_t train_step(WorkerState* state) noexcept nogil:
    """Train one token at each cursor that has any left, and return how many that was.

    Neighbouring cursors are in one mini-batch unless they share a tag.
    """
    cdef Cursor* batch_start = state.cursors
    cdef Cursor* cursor
    cdef int64_t i, trained = 0, ahead = ROWS_AHEAD if state.cursor_count == 1 else 1
    state.layer.tile.rate = <float>state.tokens.rate
    state.overlap_damping = min(1, state.overlap_damping_per_rate * state.layer.tile.rate)
    for i in range(state.cursor_count):
        cursor = &state.cursors[i]
        if cursor.at == cursor.stop:
            continue
        if cursor.at == cursor.text_end:
            begin_text(state, cursor)
        if cursor != batch_start and share_a_tag(cursor, cursor - 1):
            end_batch(state, batch_start, cursor)
            batch_start = cursor
        prefetch_ahead(state, cursor.at, ahead)
        if state.ring != NULL:
            slide_window(state, cursor.at - state.max_radius - 1, cursor.at + state.max_radius)
        predict(state, cursor)
        cursor.at += 1
        trained += 1
    end_batch(state, batch_start, state.cursors + state.cursor_count)
    state.tokens.rate += trained * state.tokens.rate_step
    return trained


cdef void train_words(WorkerState* state, int64_t words, int64_t max_segment) noexcept nogil:
    """Train `words` more tokens of the job, in segments of at most `max_segment` tokens.

    The weights lack the buffered rows' changes until a segment has been trained to its end.
    """
    cdef SampledTokens* tokens = &state.tokens
    cdef Cursor* last
    cdef int64_t until_merge
    while words > 0 and not is_finished(state):
        if state.cursor_count == 0:
            until_merge = state.words_until_merge if state.longest_interval else max_segment
            begin_segment(state, min(max_segment, until_merge, tokens.stop - tokens.at))
        words -= train_step(state)
        # No cursor has more tokens than the last one.
        last = &state.cursors[state.cursor_count - 1]
        if last.at == last.stop:
            end_segment(state)
