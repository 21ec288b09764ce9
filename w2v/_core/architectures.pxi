# The architectures, which choose the input rows that predict a word, and combine them.
#
# Skip-gram and CBOW take the words of a window (Mikolov, Chen, Corrado and Dean 2013, "Efficient
# Estimation of Word Representations in Vector Space"). PV-DBOW and PV-DM add the text's tags (Le
# and Mikolov 2014, "Distributed Representations of Sentences and Documents").
#
# The kernel updates its inputs in place. Where rows are combined, or have rate multipliers, it is
# given a copy, the hidden layer, and the change of that copy is then added to the rows.

cdef enum:
    SPARE_POINTERS = 8  # Arrays of input rows have this many spare entries, for `copy_pointers`.


cdef void begin_text(WorkerState* state, Cursor* cursor) noexcept nogil:
    """Find the text of the cursor's next token, and make its tags the first input rows."""
    cdef SampledTokens* tokens = &state.tokens
    cdef int64_t i, tag
    while tokens.offsets[cursor.text + 1] <= cursor.at:
        cursor.text += 1
    cursor.text_start = tokens.offsets[cursor.text]
    cursor.text_end = tokens.offsets[cursor.text + 1]
    cursor.tag_count = 0
    if tokens.tag_offsets != NULL:
        for i in range(tokens.tag_offsets[cursor.text], tokens.tag_offsets[cursor.text + 1]):
            tag = tokens.tags[i]
            if tag >= 0:
                cursor.inputs[cursor.tag_count] = row_of(&state.documents, tag)
                cursor.multipliers[cursor.tag_count] = row_multiplier(&state.documents, tag)
                cursor.weights[cursor.tag_count] = 1
                cursor.tag_count += 1


cdef inline void copy_pointers(float** target, float** source, int64_t count) noexcept nogil:
    # Copying a fixed length is faster, since the processor cannot predict a window's length.
    memcpy(target, source, SPARE_POINTERS * sizeof(float*))
    if count > SPARE_POINTERS:
        memcpy(target, source, count * sizeof(float*))


cdef inline void add_context(WorkerState* state, Cursor* cursor) noexcept nogil:
    """Add the words of the token's window to the input rows."""
    cdef SampledTokens* tokens = &state.tokens
    cdef int64_t i, at = cursor.at, tags = cursor.tag_count, radius = tokens.radii[at]
    cdef int64_t before = min(radius, at - cursor.text_start)
    cdef int64_t after = min(radius, cursor.text_end - 1 - at)
    cdef float** centre = tokens.rows + at
    cdef int32_t word
    copy_pointers(cursor.inputs + tags, centre - before, before)
    copy_pointers(cursor.inputs + tags + before, centre + 1, after)
    cursor.input_count = tags + before + after
    if state.has_multipliers or state.words.subwords != NULL:
        for i in range(before + after):
            word = tokens.words[at - before + i + (i >= before)]
            cursor.multipliers[tags + i] = (
                word_multiplier(&state.words, word) if state.has_multipliers else 1
            )
            cursor.weights[tags + i] = count_parts(&state.words, word)


cdef inline void add_padded_context(WorkerState* state, Cursor* cursor) noexcept nogil:
    """Add a window of full width to the input rows, with padding beyond the ends of the text."""
    cdef float** centre = state.tokens.rows + cursor.at
    cdef float* padding = row_of(&state.words, state.padding)
    cdef int64_t i
    cdef bint inside
    cursor.input_count = cursor.tag_count
    for i in range(-state.window, state.window + 1):
        if i != 0:
            inside = cursor.text_start <= cursor.at + i < cursor.text_end
            cursor.inputs[cursor.input_count] = centre[i] if inside else padding
            cursor.multipliers[cursor.input_count] = row_multiplier(
                &state.words, state.tokens.words[cursor.at + i] if inside else state.padding
            )
            cursor.input_count += 1


cdef inline Copy hidden_slice(
    const WorkerState* state, const Cursor* cursor, int64_t i
) noexcept nogil:
    cdef int64_t size = state.words.size
    return Copy(cursor.hidden.current + i * size, cursor.hidden.base + i * size, size)


cdef inline void concatenate_inputs(
    WorkerState* state, Cursor* cursor, int64_t first, int64_t count
) noexcept nogil:
    """Copy `count` input rows, end to end, into the hidden layer."""
    cdef int64_t i
    cdef Copy copy
    for i in range(count):
        copy = hidden_slice(state, cursor, i)
        state.layer.kernel.gather(&copy, cursor.inputs + first + i, NULL, 1, 1, NULL)


cdef inline void scatter_with_multipliers(
    WorkerState* state, Cursor* cursor, int64_t first, int64_t count, bint concatenated, float scale
) noexcept nogil:
    """Add the change of the hidden layer, or of each row's slice of it, to `count` input rows."""
    cdef int64_t i
    cdef Copy copy
    for i in range(count):
        if cursor.multipliers[first + i] != 0:
            copy = hidden_slice(state, cursor, i * concatenated)
            state.layer.kernel.scatter(
                &copy, cursor.inputs + first + i, NULL, 1, scale * cursor.multipliers[first + i],
                NULL,
            )


cdef inline void predict_from_each(WorkerState* state, Cursor* cursor, int32_t word) noexcept nogil:
    cdef float* copies[TILE_INPUTS]
    cdef int64_t i, first = 0, tile_number = 0, count = cursor.input_count, per_tile = count
    if count > state.tile_inputs:
        # The inputs are divided evenly among the fewest tiles that hold them.
        per_tile = (count - 1) // ((count - 1) // state.tile_inputs + 1) + 1
    while first < count:
        per_tile = min(per_tile, count - first)
        if state.has_multipliers:
            concatenate_inputs(state, cursor, first, per_tile)
            for i in range(per_tile):
                copies[i] = hidden_slice(state, cursor, i).current
            train_inputs(&state.layer, copies, per_tile, word, tile_number, False)
            scatter_with_multipliers(state, cursor, first, per_tile, True, 1)
        else:
            train_inputs(
                &state.layer, cursor.inputs + first, per_tile, word, tile_number, count == 1
            )
        first += per_tile
        tile_number += 1


cdef inline void predict_from_mean_or_sum(
    WorkerState* state, Cursor* cursor, int32_t word
) noexcept nogil:
    # As in word2vec.c and gensim, each row of a mean gets the whole gradient, and the rows of a sum
    # divide it. A word with subwords counts once for each of its parts.
    cdef const float* weights = NULL
    cdef float rows = cursor.input_count
    cdef int64_t i
    if state.words.subwords != NULL:
        weights, rows = cursor.weights, 0
        for i in range(cursor.input_count):
            rows += weights[i]
    cursor.pending_scale = 1 if state.combine == MEAN else 1 / rows
    state.layer.kernel.gather(
        &cursor.hidden, cursor.inputs, weights, cursor.input_count,
        1 / rows if state.combine == MEAN else 1, NULL,
    )
    train_inputs(&state.layer, &cursor.hidden.current, 1, word, 0, True)


cdef inline void predict(WorkerState* state, Cursor* cursor) noexcept nogil:
    """Train on the cursor's next token. Combined input rows move later, in `apply_gradient`."""
    cdef int32_t word = state.tokens.words[cursor.at]
    if state.combine == CONCATENATE:
        # A text with an unknown tag cannot fill the concatenation, and is skipped.
        if cursor.tag_count == state.tag_slots:
            add_padded_context(state, cursor)
            concatenate_inputs(state, cursor, 0, cursor.input_count)
            train_inputs(&state.layer, &cursor.hidden.current, 1, word, 0, True)
            cursor.pending_scale = 1
        return
    cursor.input_count = cursor.tag_count
    if state.window:
        add_context(state, cursor)
    if state.combine == EACH:
        predict_from_each(state, cursor, word)
    elif cursor.input_count:
        predict_from_mean_or_sum(state, cursor, word)


cdef inline void apply_gradient(WorkerState* state, Cursor* cursor) noexcept nogil:
    """Add the hidden layer's change to the input rows, if that is still to be done."""
    cdef bint concatenated = state.combine == CONCATENATE
    cdef float scale = cursor.pending_scale
    if scale == 0:
        return
    if state.has_multipliers or concatenated:
        scatter_with_multipliers(state, cursor, 0, cursor.input_count, concatenated, scale)
    else:
        state.layer.kernel.scatter(
            &cursor.hidden, cursor.inputs, NULL, cursor.input_count, scale, NULL
        )
    cursor.pending_scale = 0
