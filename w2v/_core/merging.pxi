# The one rule by which copies of a row are merged, for threads, repeatable runs and ranks.
#
# Copies that are trained apart all move towards the same optimum. Along the few directions that a
# row's partners share, the loss is steep and each copy arrives quickly, so the sum of their changes
# would overshoot. Along the rest they move slowly, and their mean would undertrain.
#
# So each change is weighted by direction. If one use of a row corrects the share h of its error
# along a direction, a copy that had u of all U uses has the weight (1 + h u) / (1 + h U) there.
# That sums the changes where h U is small, and averages them by their uses where it is large.
#
# h is the learning rate times an eigenvalue of the loss's Hessian, which is estimated from a sample
# of the pairs that were trained. Uses are counted, since in text that is sorted by topic the rates
# of the whole corpus say nothing.
#
# Two guards cover what the sample misses. A row with few partners, such as half of a name, has a
# steep direction of its own, so a change is held back as far as the other copies have already made
# it (`most_progress`). And when the busiest rows' changes undo their last merge, as they do when
# rows oscillate, merges come more often (`next_shortening`).

cdef enum:
    DIRECTIONS = 4  # that are weighted separately
    SAMPLES = 128
    POWER_ITERATIONS = 3
    WATCHED_ROWS = 16
    SHORTEST_INTERVAL = 16  # words

# These three were fitted with 64 workers on 16 million words of English. Less diverges in CBOW,
# and more undertrains.
cdef float FLAT_CURVATURE = 0.5  # The curvature of the other directions, over the mean eigenvalue.
cdef float PARTNER_SHARE = 0.1  # The share of a row's pairs that one partner may be in.
cdef float OSCILLATING = -0.7  # Noise alone gives a change a cosine of about -0.4 with a merge.

SAMPLE_COUNT, WATCHED_ROW_COUNT = SAMPLES, WATCHED_ROWS


cdef struct Curvature:
    # The Hessian of a row's loss in one pair is sigmoid'(score) times its partner's outer product.
    int64_t size
    float* partners  # SAMPLES of them
    float* directions  # DIRECTIONS unit rows, and a spare one
    float values[DIRECTIONS]  # Each direction's eigenvalue, times the learning rate.
    float mean  # The same for an average direction.


cdef struct Sampler:
    Curvature of_inputs  # whose partners are output rows
    Curvature of_outputs
    float slopes[SAMPLES]
    int64_t count
    int64_t pairs_left  # until the next sample
    int64_t stride


cdef void sample_pair(Sampler* sampler, const Tile* tile) noexcept nogil:
    cdef uint64_t random = random_at(0, sampler.count)
    cdef int64_t at = sampler.count % SAMPLES, size = sampler.of_inputs.size
    cdef const float* hidden = tile.inputs[0 if tile.targets else random % tile.input_count]
    cdef const float* output = tile.outputs[(random >> 16) % tile.output_count]
    cdef float odds = expf(-abs(kernel.dot(hidden, output, tile.size)))
    sampler.slopes[at] = odds / ((1 + odds) * (1 + odds))
    memcpy(sampler.of_outputs.partners + at * tile.size, hidden, tile.size * sizeof(float))
    # An input of a concatenation meets one part of the output.
    output += (random >> 32) % (tile.size // size) * size
    memcpy(sampler.of_inputs.partners + at * size, output, size * sizeof(float))
    sampler.count += 1
    sampler.pairs_left = max(0, sampler.pairs_left + sampler.stride)


cdef tuple sample_arrays(Sampler* sampler):
    return (
        np.asarray(<float[:SAMPLES, :1]>&sampler.slopes[0]),
        np.asarray(<float[:SAMPLES, :sampler.of_inputs.size]>sampler.of_inputs.partners),
        np.asarray(<float[:SAMPLES, :sampler.of_outputs.size]>sampler.of_outputs.partners),
    )


cdef void estimate(Curvature* curvature, const Sampler* sampler, float rate) noexcept nogil:
    """Find the steepest directions by power iteration."""
    cdef int64_t i, j, size = curvature.size, count = min(sampler.count, SAMPLES)
    cdef float* product = curvature.directions + DIRECTIONS * size
    cdef float* direction
    cdef float length
    cdef float minus_ones[DIRECTIONS]
    curvature.mean = 0
    for i in range(count):
        direction = curvature.partners + i * size
        length = kernel.dot(direction, direction, size)
        curvature.mean += rate * sampler.slopes[i] * length / (count * size)
    for j in range(DIRECTIONS):
        direction, minus_ones[j] = curvature.directions + j * size, -1
        for i in range(size):
            direction[i] = <float>(random_at(j, i) >> 63) - 0.5
        for _ in range(POWER_ITERATIONS + 1):
            memset(product, 0, size * sizeof(float))
            kernel.project(product, direction, curvature.partners, sampler.slopes, count, size)
            kernel.project(product, product, curvature.directions, minus_ones, j, size)
            length = sqrtf(kernel.dot(product, product, size))
            # What is left of a sample with fewer directions is rounding error.
            if j and length * rate <= 1e-3 * count * curvature.values[0]:
                length = 0
            for i in range(size):
                direction[i] = product[i] / length if length > 1e-15 else 0
        curvature.values[j] = rate * length / max(1, count)


cdef struct Damping:
    # What the rule needs to know of one matrix.
    float pairs  # that one use of a row is part of
    float share  # of a mixture that one row is, on average
    const float* uncounted  # NULL, or each row's uses for each trained word that are not counted
    int64_t first_watched
    float* moves  # What the latest merges added to each watched row.
    # Sums for `cosine`. Each row has its own, since different threads may merge them.
    float along[WATCHED_ROWS]
    float changes[WATCHED_ROWS]
    float movements[WATCHED_ROWS]


cdef inline float add_damped(
    float* total, const float* change, float own, float everyone, const Damping* damping,
    const Curvature* curvature,
) noexcept nogil:
    """Add a copy's change to `total`, where the copy had `own` of `everyone`'s uses.

    Return its weight along the flat directions.
    """
    cdef float weights[DIRECTIONS]
    cdef float h, flat = damping.pairs * damping.share * curvature.mean * FLAT_CURVATURE
    cdef float weight = (1 + flat * own) / (1 + flat * everyone)
    cdef int64_t i, size = curvature.size
    for i in range(DIRECTIONS):
        h = flat + damping.pairs * curvature.values[i]
        weights[i] = (1 + h * own) / (1 + h * everyone) - weight
    kernel.add_scaled(total, change, weight, size)
    # Most rows are used too little for the directions to differ.
    if weights[0] < -0.05 * weight:
        kernel.project(total, change, curvature.directions, weights, DIRECTIONS, size)
    return weight


cdef inline float most_progress(
    float uses, const Damping* damping, const Curvature* curvature
) noexcept nogil:
    """Return the share of its error that a copy would correct along one frequent partner."""
    cdef float h = damping.pairs * damping.share * curvature.mean * curvature.size
    cdef float steps = PARTNER_SHARE * h * (uses + 1) + 1e-9
    return steps / (1 + steps)


cdef inline void watch(
    Damping* damping, int64_t row, const float* change, const float* before, const float* after,
    int64_t size,
) noexcept nogil:
    """Compare a watched row's change with its latest merges, and remember this merge."""
    cdef uint64_t slot = row - damping.first_watched
    cdef float* move = damping.moves + slot * size
    cdef int64_t i
    for i in range(size if slot < WATCHED_ROWS else 0):
        damping.along[slot] += change[i] * move[i]
        damping.changes[slot] += change[i] * change[i]
        damping.movements[slot] += move[i] * move[i]
        # Workers that merge at different times swing more slowly, so earlier merges count too.
        move[i] = move[i] / 2 + after[i] - before[i]


cdef float cosine(Damping* damping) noexcept nogil:
    """Return the cosine of the watched rows' changes with their merges before, and start anew."""
    cdef float along = 0, changes = 0, movements = 0
    for slot in range(WATCHED_ROWS):
        along += damping.along[slot]
        changes += damping.changes[slot]
        movements += damping.movements[slot]
        damping.along[slot] = damping.changes[slot] = damping.movements[slot] = 0
    return along / (sqrtf(changes) * sqrtf(movements) + 1e-30)


cpdef double next_shortening(double shortening, float cosine) noexcept nogil:
    """Return the factor by which intervals are shortened, after a merge with this cosine."""
    return min(2 * shortening, 16) if cosine < OSCILLATING else max(1, 0.9 * shortening)


cpdef int64_t merge_interval(double longest, double progress, double shortening) noexcept nogil:
    """Return the words until the next merge. Early ones come soon, while the rows change fast."""
    return <int64_t>max(<double>SHORTEST_INTERVAL, longest * sqrt(min(progress, 1)) / shortening)
