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
# of the whole corpus say nothing. A worker that finds its changes undoing the last merge, as they
# do when rows oscillate, merges more often.

cdef enum:
    DIRECTIONS = 4  # that are weighted separately
    SAMPLES = 128
    POWER_ITERATIONS = 3
    WATCHED_ROWS = 16

cdef float OSCILLATING = -0.6  # The cosine of a change with the merge before it.
cdef float TUNE[8]


def tune(values):
    for i in range(8):
        TUNE[i] = values[i]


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


cdef void estimate(Curvature* curvature, const Sampler* sampler, float rate) noexcept nogil:
    """Find the steepest directions by power iteration."""
    cdef int64_t i, j, size = curvature.size, count = min(sampler.count, SAMPLES)
    cdef float* product = curvature.directions + DIRECTIONS * size
    cdef float* direction
    cdef float length
    cdef float minus_ones[DIRECTIONS]
    curvature.mean = 0
    for i in range(count):
        length = kernel.dot(curvature.partners + i * size, curvature.partners + i * size, size)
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
    float* moves  # What the last merge added to each watched row.
    float along, changes, movements  # Sums over those rows, for `cosine`.


cdef inline float add_damped(
    float* total, const float* change, float own, float everyone, const Damping* damping,
    const Curvature* curvature,
) noexcept nogil:
    """Add a copy's change to `total`, where the copy had `own` of `everyone`'s uses.

    Return its weight along the flat directions.
    """
    cdef float weights[DIRECTIONS]
    cdef float h, flat = damping.pairs * damping.share * curvature.mean * TUNE[1]
    cdef float weight = (1 + flat * own) / (1 + flat * everyone)
    cdef int64_t i, size = curvature.size
    for i in range(DIRECTIONS):
        h = flat + damping.pairs * curvature.values[i] * TUNE[0]
        weights[i] = (1 + h * own) / (1 + h * everyone) - weight
    kernel.add_scaled(total, change, weight, size)
    if weights[0] < -0.05 * weight:
        kernel.project(total, change, curvature.directions, weights, DIRECTIONS, size)
    return weight


cdef inline float most_progress(
    float uses, const Damping* damping, const Curvature* curvature
) noexcept nogil:
    """The share of its error that a copy would correct if its pairs had few partners."""
    cdef float h = TUNE[4] * damping.pairs * damping.share * curvature.mean * curvature.size
    return h * (uses + 1) / (1 + h * (uses + 1)) + 1e-9


cdef inline void watch(
    Damping* damping, int64_t row, const float* change, const float* before, const float* after,
    int64_t size,
) noexcept nogil:
    """Compare a watched row's change with its last merge, and remember this merge."""
    cdef uint64_t slot = row - damping.first_watched
    cdef float* move = damping.moves + slot * size
    cdef int64_t i
    for i in range(size if slot < WATCHED_ROWS else 0):
        damping.along += change[i] * move[i]
        damping.changes += change[i] * change[i]
        damping.movements += move[i] * move[i]
        move[i] = after[i] - before[i]


cdef float cosine(Damping* damping) noexcept nogil:
    """Return the cosine of the watched rows' changes with their merges before, and start anew."""
    cdef float lengths = sqrtf(damping.changes) * sqrtf(damping.movements)
    cdef float result = damping.along / lengths if lengths > 0 else 0
    damping.along = damping.changes = damping.movements = 0
    return result


cpdef double next_haste(double haste, float cosine) noexcept nogil:
    """Return by what factor to merge more often than planned, after a merge with this cosine."""
    return min(2 * haste, 16) if cosine < OSCILLATING + TUNE[2] else max(1, 0.9 * haste)


cpdef int64_t merge_interval(double longest, double progress, double haste) noexcept nogil:
    """Return the words until the next merge. Early ones come soon, while the rows change fast."""
    return <int64_t>max(TUNE[3], longest * sqrt(min(progress, 1)) / haste)
