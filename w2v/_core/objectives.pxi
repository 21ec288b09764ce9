# The objectives, which choose the output rows and labels that some input rows are trained against.
#
# Hierarchical softmax uses the nodes on the word's Huffman path, and negative sampling uses the
# word's own output row, its "target", with those of some random words (Mikolov, Sutskever, Chen,
# Corrado and Dean 2013, "Distributed Representations of Words and Phrases and their
# Compositionality"). Both are logistic regressions, so both end in the kernel's one `update` of a
# tile, which is a few input rows by a few output rows.

cdef enum:
    CACHED_PATH_STEPS = 8  # This many nodes nearest to the root are assumed to be in cache.


cdef struct OutputLayer:
    Tile tile
    float* outputs[TILE_OUTPUTS]
    # These single inputs of a mini-batch wait to be trained in one tile, each with its own target.
    float* batched_inputs[TILE_INPUTS]
    float* batched_targets[TILE_INPUTS]
    int batched_count
    bint uses_batches
    uint32_t max_queued_rows  # Beyond this many, rows are prefetched without waiting for a kernel.
    Vocab vocab
    Matrix nodes
    Matrix targets
    NegativePool pool
    PairSample sample
    double loss
    int64_t scored_pairs  # This counts the pairs of an input and an output row in `loss`.
    int64_t trained_pairs  # This counts the pairs of an input and the word that it predicts.
    const Kernel* kernel


cdef inline void prefetch_row(
    OutputLayer* layer, const Matrix* matrix, const float* row
) noexcept nogil:
    """Queue a row for a kernel to prefetch, or prefetch it now if no kernel can."""
    cdef PrefetchQueue* queue = &layer.tile.queue
    if matrix.frozen or matrix.size != layer.tile.size:
        prefetch_floats(row, matrix.size, matrix.frozen)
        return
    if queue.added - queue.taken == layer.max_queued_rows:
        prefetch_floats(queue.rows[queue.taken % PREFETCH_CAPACITY], matrix.size, False)
        queue.taken += 1
    queue.rows[queue.added % PREFETCH_CAPACITY] = row
    queue.added += 1


cdef inline void prefetch_path(OutputLayer* layer, int32_t word) noexcept nogil:
    cdef const Matrix* nodes = &layer.nodes
    cdef int64_t step, end = layer.vocab.path_offsets[word + 1]
    for step in range(layer.vocab.path_offsets[word] + CACHED_PATH_STEPS, end):
        prefetch_row(layer, nodes, row_of(nodes, layer.vocab.path_steps[step] >> 1))


cdef inline void update_tile(OutputLayer* layer, int output_count, uint32_t labels) noexcept nogil:
    """Take one gradient step on the tile's inputs and on the first rows of `layer.outputs`."""
    layer.tile.output_count, layer.tile.labels = output_count, labels
    layer.sample.pairs_until_next -= output_count * layer.tile.input_count
    if layer.sample.pairs_until_next < 0:
        sample_pair(layer.kernel, &layer.sample, &layer.tile)
    layer.loss += layer.kernel.update(&layer.tile)
    layer.scored_pairs += output_count * layer.tile.input_count


cdef inline void train_path(OutputLayer* layer, int32_t word) noexcept nogil:
    """Train the tile's inputs by hierarchical softmax."""
    cdef int64_t step = layer.vocab.path_offsets[word]
    cdef int64_t end = layer.vocab.path_offsets[word + 1]
    cdef uint32_t labels, entry
    cdef int count, j
    while step < end:
        count, labels = <int>min(end - step, TILE_OUTPUTS), 0
        for j in range(count):
            entry = layer.vocab.path_steps[step + j]
            labels |= (entry & 1) << j
            layer.outputs[j] = row_of(&layer.nodes, entry >> 1)
        update_tile(layer, count, labels)
        step += count


cdef inline void train_negatives(OutputLayer* layer, int64_t first, int32_t word) noexcept nogil:
    """Train the tile's inputs against the target in `outputs[0]` and a set of negatives.

    The set starts at entry `first` of the pool, and any negative that equals `word` is skipped.
    Each tile gets only one block of outputs. A later block is updated with inputs that the earlier
    blocks have moved, so a frequent word in two blocks would grow without bound. A Huffman path may
    fill several blocks, because its nodes always come in the same order.
    """
    cdef const int64_t* picks = layer.pool.picks
    cdef const int32_t* words = layer.pool.words + first
    cdef float** rows = layer.pool.rows + first
    cdef int64_t i
    cdef int count = 1
    cdef uint32_t labels = 1
    for i in range(layer.pool.set_size):
        if count == BLOCK_OUTPUTS:
            update_tile(layer, count, labels)
            count, labels, layer.tile.targets = 0, 0, NULL
        if words[picks[i]] != word:
            layer.outputs[count] = rows[picks[i]]
            count += 1
    update_tile(layer, count, labels)


cdef inline void flush_batch(OutputLayer* layer) noexcept nogil:
    """Train the batched inputs against the first open set, and move on to new negatives."""
    cdef Tile* tile = &layer.tile
    if layer.batched_count:
        tile.inputs, tile.input_count = layer.batched_inputs, layer.batched_count
        tile.targets, layer.outputs[0] = layer.batched_targets, layer.batched_targets[0]
        train_negatives(layer, layer.pool.at, -1)
        tile.targets, layer.batched_count = NULL, 0
    close_sets(&layer.pool)


cdef inline void train_inputs(
    OutputLayer* layer, float** inputs, int64_t count, int32_t word, int64_t tile_number,
    bint may_batch,
) noexcept nogil:
    """Move the inputs and the word's output rows, in place, towards predicting the word.

    `tile_number` counts the earlier calls for the same token. With `may_batch`, a single input may
    be queued for a mini-batch, and is then not fully updated until `flush_batch`.
    """
    cdef NegativePool* pool = &layer.pool
    cdef int64_t first, set_number = tile_number & (pool.max_open_sets - 1)
    cdef float* target
    if tile_number and set_number == 0:
        flush_batch(layer)
    layer.tile.inputs, layer.tile.input_count = inputs, <int>count
    layer.trained_pairs += count
    if layer.nodes.shared != NULL:
        train_path(layer, word)
    if layer.targets.shared == NULL:
        return
    first = open_set(layer, set_number)
    target = row_of(&layer.targets, word)
    if may_batch and layer.uses_batches and not is_in_set(pool, first, word):
        layer.batched_inputs[layer.batched_count] = inputs[0]
        layer.batched_targets[layer.batched_count] = target
        layer.batched_count += 1
    else:
        layer.outputs[0] = target
        train_negatives(layer, first, word)
