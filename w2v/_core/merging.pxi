# The one rule by which copies of a row are merged, for threads, repeatable runs and MPI ranks.
#
# Workers train copies of a row apart and merge them now and then, as in local SGD (Stich 2019,
# "Local SGD Converges Fast and Communicates Little"). All copies move towards the same optimum.
# Along a few steep directions of the loss each copy gets there quickly, so the sum of their changes
# would overshoot. Along the other directions they move slowly, so their mean would undertrain.
#
# A "use" of a row is one trained token that updates it. Suppose that a use corrects the fraction h
# of the row's error along some direction. A copy with u uses then corrects about h u / (1 + h u),
# and one worker with all U uses would have corrected h U / (1 + h U). The changes add up to just
# that if each has the weight
#
#     (1 + h u) / (1 + h U).
#
# This sums the changes where h U is small, and averages them by their uses where it is large.
# Weighting is called "damping", and `add_damped` does it. Uses are counted (local_rows.pxi), since
# the frequencies of the whole corpus mislead in text that is sorted by topic. h is the learning
# rate times an eigenvalue of the loss's Hessian. `estimate_curvature` finds the four largest from a
# sample of the trained pairs, and all other directions, the "flat" ones, share one small h. A pair
# is an input row and an output row, and each is the other's "partner".
#
# Two guards cover what the sample misses. A row with few partners, such as half of a name, has a
# steep direction of its own, so a change is scaled down as far as the other copies have already
# made it (`corrected_fraction`). And if the most used rows' changes undo their previous merge, the
# rows are oscillating, so merges come more often (`next_interval_divisor`).
#
# `merge_row` (local_rows.pxi) applies the rule to one worker's copy, and `Replicas.merge`
# (replicas.pxi) to all copies at once. _training/merging.py plans when, and scales h for each case.

cdef enum:
    DIRECTIONS = 4  # This many of the steepest directions get a weight of their own.
    SAMPLES = 128  # The curvature is estimated from this many pairs.
    POWER_ITERATIONS = 3
    MONITORED_ROWS = 16  # This many rows of each matrix are checked for oscillation.
    MIN_INTERVAL = 16  # A worker trains at least this many tokens between two merges.

# The next three numbers were fitted with 64 workers on 16 million words of English. With less
# damping CBOW diverges, and with more it undertrains.
# Every direction is taken to have at least this multiple of the mean eigenvalue.
cdef float FLAT_CURVATURE = 0.5
# One partner is taken to be in this fraction of a row's pairs.
cdef float PARTNER_FRACTION = 0.1
# A cosine below this between a change and the previous merge means oscillation. Noise gives -0.4.
cdef float OSCILLATION_COSINE = -0.7

SAMPLE_COUNT, MONITORED_ROW_COUNT = SAMPLES, MONITORED_ROWS


cdef struct Curvature:
    # For one pair, the Hessian of a row's loss is sigmoid'(score) times its partner's outer
    # product. The eigenvalues here are multiplied by the learning rate.
    int64_t size
    float* partners  # These are SAMPLES rows.
    float* directions  # These are DIRECTIONS unit eigenvectors, and one row of scratch.
    float eigenvalues[DIRECTIONS]
    float mean_eigenvalue


cdef struct PairSample:
    Curvature of_inputs  # The partners of inputs are the sampled output rows.
    Curvature of_outputs
    float slopes[SAMPLES]  # Each is a pair's sigmoid'(score).
    int64_t count
    int64_t stride  # One pair in this many is sampled.
    int64_t pairs_until_next


cdef void sample_pair(const Kernel* kernel, PairSample* sample, const Tile* tile) noexcept nogil:
    """Copy a random pair of the tile into the sample, over the oldest if the sample is full."""
    cdef uint64_t random = random_at(0, sample.count)
    cdef int64_t at = sample.count % SAMPLES, size = sample.of_inputs.size
    cdef const float* hidden = tile.inputs[0 if tile.targets else random % tile.input_count]
    cdef const float* output = tile.outputs[(random >> 16) % tile.output_count]
    cdef float odds = expf(-abs(kernel.dot(hidden, output, tile.size)))
    sample.slopes[at] = odds / ((1 + odds) * (1 + odds))
    memcpy(sample.of_outputs.partners + at * tile.size, hidden, tile.size * sizeof(float))
    # In a concatenation, an input row is multiplied by only one part of the output row.
    output += (random >> 32) % (tile.size // size) * size
    memcpy(sample.of_inputs.partners + at * size, output, size * sizeof(float))
    sample.count += 1
    sample.pairs_until_next = max(0, sample.pairs_until_next + sample.stride)


cdef tuple sample_arrays(PairSample* sample):
    """Return NumPy views of the sample's slopes, output rows and input rows."""
    return (
        np.asarray(<float[:SAMPLES, :1]>&sample.slopes[0]),
        np.asarray(<float[:SAMPLES, :sample.of_inputs.size]>sample.of_inputs.partners),
        np.asarray(<float[:SAMPLES, :sample.of_outputs.size]>sample.of_outputs.partners),
    )


cdef void estimate_curvature(const Kernel* kernel, PairSample* sample, float rate) noexcept nogil:
    find_eigenvectors(kernel, &sample.of_inputs, sample, rate)
    find_eigenvectors(kernel, &sample.of_outputs, sample, rate)


cdef void find_eigenvectors(
    const Kernel* kernel, Curvature* curvature, const PairSample* sample, float rate
) noexcept nogil:
    """Find the steepest directions by power iteration, each orthogonal to those before it."""
    cdef int64_t i, j, size = curvature.size, count = min(sample.count, SAMPLES)
    cdef float* product = curvature.directions + DIRECTIONS * size
    cdef float* partner
    cdef float* direction
    cdef float square, length
    cdef float minus_ones[DIRECTIONS]
    curvature.mean_eigenvalue = 0
    for i in range(count):
        partner = curvature.partners + i * size
        square = kernel.dot(partner, partner, size)
        curvature.mean_eigenvalue += rate * sample.slopes[i] * square / (count * size)
    for j in range(DIRECTIONS):
        direction = curvature.directions + j * size
        minus_ones[j] = -1
        for i in range(size):
            direction[i] = <float>(random_at(j, i) >> 63) - 0.5
        for _ in range(POWER_ITERATIONS + 1):
            memset(product, 0, size * sizeof(float))
            kernel.project(product, direction, curvature.partners, sample.slopes, count, size)
            kernel.project(product, product, curvature.directions, minus_ones, j, size)
            length = sqrtf(kernel.dot(product, product, size))
            # If the sample spans fewer than j + 1 directions, only rounding error is left.
            if j and length * rate <= 1e-3 * count * curvature.eigenvalues[0]:
                length = 0
            for i in range(size):
                direction[i] = product[i] / length if length > 1e-15 else 0
        curvature.eigenvalues[j] = rate * length / max(1, count)


cdef struct Damping:
    # `MatrixPlan` in _training/merging.py describes the first four fields.
    float pairs_per_use
    float input_fraction
    const float* expected_uses
    int64_t first_monitored
    float* recent_merges  # Each monitored row has a decaying sum of what merges added to it.
    # These sums make `oscillation_cosine`. They are kept by row, as threads merge different rows.
    float products[MONITORED_ROWS]
    float change_squares[MONITORED_ROWS]
    float merge_squares[MONITORED_ROWS]


cdef inline float add_damped(
    const Kernel* kernel, float* row, const float* change, float own_uses, float all_uses,
    const Damping* damping, const Curvature* curvature,
) noexcept nogil:
    """Add a copy's weighted change to `row`, and return its weight along the flat directions."""
    cdef float corrections[DIRECTIONS]
    cdef float h, flat_h = (
        damping.pairs_per_use * damping.input_fraction * curvature.mean_eigenvalue * FLAT_CURVATURE
    )
    cdef float weight = (1 + flat_h * own_uses) / (1 + flat_h * all_uses)
    cdef int64_t i, size = curvature.size
    for i in range(DIRECTIONS):
        h = flat_h + damping.pairs_per_use * curvature.eigenvalues[i]
        corrections[i] = (1 + h * own_uses) / (1 + h * all_uses) - weight
    kernel.add_scaled(row, change, weight, size)
    # Most rows are used so little that the weights differ by under 5%, which is not worth the time.
    if corrections[0] < -0.05 * weight:
        kernel.project(row, change, curvature.directions, corrections, DIRECTIONS, size)
    return weight


cdef inline float corrected_fraction(
    float uses, const Damping* damping, const Curvature* curvature
) noexcept nogil:
    """Return the fraction of its error that a copy would correct along one frequent partner."""
    cdef float h = (
        damping.pairs_per_use * damping.input_fraction * curvature.mean_eigenvalue * curvature.size
    )
    cdef float steps = PARTNER_FRACTION * h * (uses + 1) + 1e-9
    return steps / (1 + steps)


cdef inline void monitor_row(
    Damping* damping, int64_t row, const float* change, const float* before, const float* after,
    int64_t size,
) noexcept nogil:
    """If the row is monitored, compare its change with its recent merges, and record this merge."""
    cdef uint64_t slot = row - damping.first_monitored
    cdef float* recent = damping.recent_merges + slot * size
    cdef int64_t i
    for i in range(size if slot < MONITORED_ROWS else 0):
        damping.products[slot] += change[i] * recent[i]
        damping.change_squares[slot] += change[i] * change[i]
        damping.merge_squares[slot] += recent[i] * recent[i]
        # Workers that merge at different times oscillate more slowly, so earlier merges count too.
        recent[i] = recent[i] / 2 + after[i] - before[i]


cdef float oscillation_cosine(Damping* damping) noexcept nogil:
    """Return the cosine of the monitored rows' changes with their recent merges, and reset it."""
    cdef float product = 0, change_square = 0, merge_square = 0
    for slot in range(MONITORED_ROWS):
        product += damping.products[slot]
        change_square += damping.change_squares[slot]
        merge_square += damping.merge_squares[slot]
        damping.products[slot] = damping.change_squares[slot] = damping.merge_squares[slot] = 0
    return product / (sqrtf(change_square) * sqrtf(merge_square) + 1e-30)


cpdef double next_interval_divisor(double divisor, float cosine) noexcept nogil:
    """Halve the intervals if rows oscillate, down to a sixteenth, and else let them grow back."""
    return min(2 * divisor, 16) if cosine < OSCILLATION_COSINE else max(1, 0.9 * divisor)


cpdef int64_t merge_interval(double longest, double progress, double divisor) noexcept nogil:
    """Return the tokens until the next merge. Early intervals are short, as rows change fast."""
    return <int64_t>max(<double>MIN_INTERVAL, longest * sqrt(min(progress, 1)) / divisor)
