/* The kernel, written once. The including file defines LANES, KERNEL and KERNEL_NAME. */
#include "vector.h"

/* Two inputs by six outputs of dot products, or six outputs and their six changes, fit in the
   sixteen registers of AVX2. */
enum { BLOCK_OUTPUTS = 6, BLOCK_SUMS = 2 * BLOCK_OUTPUTS, BLOCKS = W2V_TILE_OUTPUTS / 6 };

/* A burst of prefetches stalls once the cache's few fill buffers are taken. So up to PACED_ROWS
   upcoming rows longer than LONG_ROW are fetched a line at a time, beside the arithmetic. */
enum { LONG_ROW = 112, PACED_ROWS = 3 };

#define VECTORS(floats) (((floats) + LANES - 1) / LANES)

/* The scores of two inputs against a block of outputs, and later their gradients. */
typedef union {
    vec vectors[VECTORS(BLOCK_SUMS)];
    float floats[BLOCK_SUMS];
} Pair;

/* Adding -0.0f changes nothing, so a sum that starts from it costs no instruction to start. */
#define NOTHING splat(-0.0f)

static const int32_t LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* exp(-x) to a relative error of 4e-6. The bounds keep denormals out of the rows. */
INLINE vec exp_of_minus(vec x) {
    const float rounder = 12582912.0f + 127; /* adding it leaves an exponent in the low bits */
    vec power = larger(splat(-30), smaller(splat(30), x)) * -1.44269504f;
    vec whole = power + rounder;
    vec f = power - (whole - rounder), f2 = f * f;
    vec fraction = (1.0f + 0.69312105f * f) +
                   f2 * ((0.24022349f + 0.05592198f * f) + 0.00966637f * f2);
    return fraction * floats_of(shift_left(bits_of(whole), 23));
}

/* log(1 + a / b) for a <= b, by the series of 2 atanh(a / (a + 2b)). */
INLINE vec log_one_plus(vec a, vec b) {
    vec u = a / (a + 2.0f * b), u2 = u * u;
    return u * (2.0f + u2 * (2.0f / 3 + u2 * (2.0f / 5 + u2 * (2.0f / 7 + u2 * (2.0f / 9)))));
}

/* Write the dot product of input i and output j to float i * n + j of `scores`. */
INLINE void multiply(float *const *inputs, const int m, float *const *outputs, const int n,
                     int64_t size, vec *scores) {
    vec sums[BLOCK_SUMS];
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat(0);
    EACH_VECTOR(size, {
        vec first = load(inputs[0] + at, lanes), second = load(inputs[m - 1] + at, lanes);
        UNROLLED for (int j = 0; j < n; j++) {
            vec output = load(outputs[j] + at, lanes);
            if (m == 2) output = in_register(output);
            sums[j] += first * output;
            if (m == 2) sums[n + j] += second * output;
        }
    });
    total_each(sums, m * n);
    UNROLLED for (int k = 0; k < VECTORS(m * n); k++) scores[k] = sums[k];
}

/* Replace each score by rate * (label - sigmoid(score)), and return the losses. */
INLINE vec grade(const w2v_tile *tile, vec *scores, const int count, uint32_t labels) {
    vec losses = {0};
    UNROLLED for (int k = 0; k < VECTORS(count); k++) {
        ivec lane = load_ints(LANE_NUMBERS + k * LANES);
        ivec flip = shift_left((ivec)((labels + (uvec){0}) >> (uvec)lane), 31);
        vec wrongness = floats_of(bits_of(scores[k]) ^ flip), odds = exp_of_minus(wrongness);
        scores[k] = floats_of(bits_of(splat(-tile->rate)) ^ flip) / (1.0f + odds);
        vec loss = larger(splat(0), wrongness);
        if (tile->exact_loss) loss += log_one_plus(smaller(splat(1), odds), larger(splat(1), odds));
        losses += floats_of(bits_of(loss) & ((lane - count) >> 31));
    }
    return losses;
}

/* All products come first: the long chain of a sigmoid would hold up those behind it. */
INLINE vec score(const w2v_tile *tile, int64_t first, const int n, Pair *pairs) {
    float *const *inputs = tile->inputs, *const *outputs = tile->outputs + first;
    const int64_t m = tile->input_count, size = tile->size;
    const uint32_t labels = tile->labels >> first & ((1u << n) - 1);
    vec losses = {0};
    for (int64_t i = 0; i < m / 2; i++)
        multiply(inputs + 2 * i, 2, outputs, n, size, pairs[i].vectors);
    if (m & 1) multiply(inputs + m - 1, 1, outputs, n, size, pairs[m / 2].vectors);
    for (int64_t i = 0; i < m / 2; i++)
        losses += grade(tile, pairs[i].vectors, 2 * n, labels | labels << n);
    if (m & 1) losses += grade(tile, pairs[m / 2].vectors, n, labels);
    return losses;
}

/* One pass moves both sides. Changes are added to what memory holds at that moment, so a row
   that stands twice in the tile gets both. */
INLINE void apply(const w2v_tile *tile, int64_t first, const int n, const Pair *pairs) {
    float *const *inputs = tile->inputs;
    float *outputs[BLOCK_OUTPUTS];
    const int64_t size = tile->size;
    const int m = tile->input_count, frozen = tile->frozen_outputs;
    UNROLLED for (int j = 0; j < n; j++) outputs[j] = tile->outputs[first + j];
    EACH_VECTOR(size, {
        vec before[BLOCK_OUTPUTS], change[BLOCK_OUTPUTS];
        UNROLLED for (int j = 0; j < n; j++) {
            before[j] = load(outputs[j] + at, lanes);
            change[j] = NOTHING;
        }
        UNROLLED for (int i = 0; i < W2V_TILE_INPUTS; i++) {
            if (i > 1 && i == m) break;
            float *row = inputs[i];
            vec input = load(row + at, lanes), moved = input, more = NOTHING; /* two chains */
            UNROLLED for (int j = 0; j < n; j++) {
                vec gradient = splat(pairs[i / 2].floats[i % 2 * n + j]);
                change[j] = in_register(change[j] + gradient * input);
                if (j < 3) moved += gradient * before[j];
                else more += gradient * before[j];
            }
            store(row + at, moved + more, lanes);
        }
        if (!frozen) {
            UNROLLED for (int j = 0; j < n; j++)
                store(outputs[j] + at, load(outputs[j] + at, lanes) + change[j], lanes);
        }
    });
}

/* A lone input's gradients stay in registers. Its change is written or added to `sum`. */
INLINE void apply_to_one(const w2v_tile *tile, int64_t first, const int n, const Pair *pair,
                         float *sum, int adding, const int frozen, const float *const *paced) {
    const float *row = tile->inputs[0];
    const int64_t size = tile->size;
    float *outputs[BLOCK_OUTPUTS];
    vec gradients[BLOCK_OUTPUTS];
    UNROLLED for (int j = 0; j < n; j++) {
        outputs[j] = tile->outputs[first + j];
        gradients[j] = splat(pair->floats[j]);
    }
    EACH_VECTOR(size, {
        if (paced && at % W2V_LINE_FLOATS == 0) {
            UNROLLED for (int k = 0; k < PACED_ROWS; k++) w2v_prefetch_to_write(paced[k] + at);
        }
        vec input = load(row + at, lanes);
        vec moved[2] = {adding ? load(sum + at, lanes) : NOTHING, NOTHING};
        UNROLLED for (int j = 0; j < n; j++) {
            vec before = in_register(load(outputs[j] + at, lanes));
            moved[j & 1] += gradients[j] * before;
            if (!frozen) store(outputs[j] + at, before + gradients[j] * input, lanes);
        }
        store(sum + at, moved[0] + moved[1], lanes);
    });
}

INLINE void add_to_block(float *const *block, const int n, const float *change, float share,
                         int64_t size) {
    float *rows[10];
    UNROLLED for (int i = 0; i < n; i++) rows[i] = block[i];
    EACH_VECTOR(size, {
        vec step = in_register(share * load(change + at, lanes));
        UNROLLED for (int i = 0; i < n; i++)
            store(rows[i] + at, load(rows[i] + at, lanes) + step, lanes);
    });
}

/* Add `share` times the change to each row. */
INLINE void spread(float *const *rows, int64_t count, const float *change, float share,
                   int64_t size) {
    EACH_BLOCK(count, 10, add_to_block(rows + first, n, change, share, size))
}

INLINE void fetch_upcoming(const w2v_tile *tile) {
    for (int i = 0; i < tile->upcoming_count; i++)
        w2v_fetch_floats(tile->upcoming[i].row, tile->upcoming[i].size, tile->frozen_outputs);
}

/* Choose the upcoming rows to pace, and fetch the others now. The input fills unused places. */
INLINE void pace_upcoming(const w2v_tile *tile, const float **paced) {
    int taken = 0;
    for (int k = 0; k < PACED_ROWS; k++) paced[k] = tile->inputs[0];
    for (int i = 0; i < tile->upcoming_count; i++) {
        const w2v_span span = tile->upcoming[i];
        if (taken < PACED_ROWS && span.size >= tile->size) {
            paced[taken++] = span.row;
            w2v_prefetch_to_write(span.row + span.size - 1);
        } else {
            w2v_fetch_floats(span.row, span.size, 0);
        }
    }
}

INLINE float update_one(const w2v_tile *tile, const int64_t count, const int pacing) {
    const float *rows[PACED_ROWS], *const *paced = pacing ? rows : NULL;
    Pair pairs[BLOCKS];
    const int direct = !tile->source_count && count <= BLOCK_OUTPUTS;
    float *sum = direct ? tile->inputs[0] : tile->scratch;
    vec losses = NOTHING;
    EACH_BLOCK(count, 6, {
        vec *scores = pairs[first / 6].vectors;
        multiply(tile->inputs, 1, tile->outputs + first, n, tile->size, scores);
        losses += grade(tile, scores, n, tile->labels >> first);
    })
    if (pacing) pace_upcoming(tile, rows);
    else fetch_upcoming(tile);
    EACH_BLOCK(count, 6, {
        const Pair *pair = pairs + first / 6;
        const int adding = direct || first > 0;
        if (tile->frozen_outputs) apply_to_one(tile, first, n, pair, sum, adding, 1, NULL);
        else if (adding) apply_to_one(tile, first, n, pair, sum, 1, 0, paced);
        else apply_to_one(tile, first, n, pair, sum, 0, 0, paced);
    })
    if (tile->source_count) spread(tile->sources, tile->source_count, sum, tile->share, tile->size);
    else if (!direct) spread(tile->inputs, 1, sum, 1, tile->size);
    return total(losses);
}

/* A lone input has so little arithmetic that the loops over blocks count. */
APART float update_one_block(const w2v_tile *tile) { return update_one(tile, BLOCK_OUTPUTS, 0); }
APART float update_blocks(const w2v_tile *tile) { return update_one(tile, tile->output_count, 0); }
APART float update_paced(const w2v_tile *tile) { return update_one(tile, tile->output_count, 1); }

APART float update_many(const w2v_tile *tile) {
    Pair pairs[BLOCKS][W2V_TILE_INPUTS / 2];
    const int64_t count = tile->output_count;
    vec losses = {0};
    EACH_BLOCK(count, 6, losses += score(tile, first, n, pairs[first / 6]))
    fetch_upcoming(tile);
    EACH_BLOCK(count, 6, apply(tile, first, n, pairs[first / 6]))
    return total(losses);
}

static float update(const w2v_tile *tile) {
    if (tile->input_count > 1) return update_many(tile);
    if (tile->size > LONG_ROW && !tile->frozen_outputs) return update_paced(tile);
    return tile->output_count == BLOCK_OUTPUTS ? update_one_block(tile) : update_blocks(tile);
}

INLINE void gather(float *mixed, int adding, float *const *block, const int n, float scale,
                   int64_t size) {
    const float *rows[10];
    UNROLLED for (int i = 0; i < n; i++) rows[i] = block[i];
    EACH_VECTOR(size, {
        vec sums[2] = {adding ? load(mixed + at, lanes) : NOTHING, NOTHING};
        UNROLLED for (int i = 0; i < n; i++) sums[i & 1] += load(rows[i] + at, lanes);
        store(mixed + at, (sums[0] + sums[1]) * scale, lanes);
    });
}

static void mix(float *mixed, float *const *rows, int64_t count, float scale, int64_t size) {
    EACH_BLOCK(count, 10,
               gather(mixed, first > 0, rows + first, n, first + n == count ? scale : 1, size))
}

static void add_change(float *row, const float *after, const float *before, float scale,
                       int64_t size) {
    EACH_VECTOR(size, {
        vec change = load(after + at, lanes) - load(before + at, lanes);
        store(row + at, load(row + at, lanes) + scale * change, lanes);
    });
}

static void merge(float *shared, float *local, float *base, float weight, int64_t size) {
    EACH_VECTOR(size, {
        vec change = load(local + at, lanes) - load(base + at, lanes);
        vec row = load(shared + at, lanes) + weight * change;
        store(shared + at, row, lanes);
        store(local + at, row, lanes);
        store(base + at, row, lanes);
    });
}

static double spin(int64_t rounds, float *sink) {
    vec sums[BLOCK_SUMS], factor = splat(*sink);
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat((float)k);
    for (int64_t round = 0; round < rounds; round++) {
        UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = sums[k] * factor + factor;
    }
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) *sink += total(sums[k]);
    return 2.0 * LANES * BLOCK_SUMS * (double)rounds;
}

#include "scan.h"

const w2v_kernel KERNEL = {KERNEL_NAME, update, mix, add_change, merge, spin, scan};
