/* The kernel, written once. The including file defines LANES, KERNEL and KERNEL_NAME. */
#include "vector.h"

/* Two inputs by six outputs of dot products, or six outputs and their six changes, fit in the
   sixteen registers of AVX2. */
enum { BLOCK_OUTPUTS = W2V_BLOCK_OUTPUTS, BLOCK_SUMS = 2 * BLOCK_OUTPUTS };
enum { BLOCKS = W2V_TILE_OUTPUTS / BLOCK_OUTPUTS };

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

/* The next row for a loop to fetch, a line at a time, or else `spare`, which is in cache. */
INLINE const float *take(w2v_upcoming *upcoming, const float *spare, int64_t size) {
    if (!upcoming || upcoming->taken == upcoming->added) return spare;
    const float *row = upcoming->rows[upcoming->taken++ % W2V_UPCOMING];
    w2v_prefetch_to_write(row + size - 1); /* its last line */
    return row;
}

INLINE void pace(const float *const *rows, int64_t at) {
    if (at % W2V_LINE_FLOATS == 0) {
        UNROLLED for (int k = 0; k < W2V_PACED_ROWS; k++) w2v_prefetch_to_write(rows[k] + at);
    }
}

/* Write the dot product of input i and output j to float i * n + j of `scores`. */
INLINE void multiply(w2v_tile *tile, int64_t input, const int m, int64_t output, const int n,
                     const int own, vec *scores) {
    float *const *inputs = tile->inputs + input, *const *outputs = tile->outputs + output;
    const int64_t size = tile->size;
    const float *next = own ? take(&tile->upcoming, inputs[0], size) : NULL;
    vec sums[BLOCK_SUMS];
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat(0);
    EACH_VECTOR(size, {
        if (own) w2v_prefetch_to_write(next + at);
        vec first = load(inputs[0] + at, lanes), second = load(inputs[m - 1] + at, lanes);
        if (own) sums[0] += first * load(tile->targets[input] + at, lanes);
        if (own && m == 2) sums[n] += second * load(tile->targets[input + 1] + at, lanes);
        UNROLLED for (int j = own; j < n; j++) {
            vec row = load(outputs[j] + at, lanes);
            if (m == 2) row = in_register(row);
            sums[j] += first * row;
            if (m == 2) sums[n + j] += second * row;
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
INLINE vec score(w2v_tile *tile, int64_t first, const int n, const int own, Pair *pairs) {
    const int64_t m = tile->input_count;
    const uint32_t labels = tile->labels >> first & ((1u << n) - 1);
    vec losses = {0};
    for (int64_t i = 0; i < m / 2; i++) multiply(tile, 2 * i, 2, first, n, own, pairs[i].vectors);
    if (m & 1) multiply(tile, m - 1, 1, first, n, own, pairs[m / 2].vectors);
    for (int64_t i = 0; i < m / 2; i++)
        losses += grade(tile, pairs[i].vectors, 2 * n, labels | labels << n);
    if (m & 1) losses += grade(tile, pairs[m / 2].vectors, n, labels);
    return losses;
}

/* One pass moves both sides. Changes are added to what memory holds at that moment, so a row
   that stands twice in the tile gets both. With `own`, output 0 is each input's own target. */
INLINE void apply(w2v_tile *tile, int64_t first, const int n, const int own, const Pair *pairs) {
    float *const *inputs = tile->inputs, *const *targets = tile->targets;
    float *outputs[BLOCK_OUTPUTS];
    const float *next[W2V_TILE_INPUTS];
    const int64_t size = tile->size;
    const int m = tile->input_count, frozen = tile->frozen_outputs;
    UNROLLED for (int j = own; j < n; j++) outputs[j] = tile->outputs[first + j];
    for (int i = 0; i < (own ? m : W2V_PACED_ROWS); i++) next[i] = take(&tile->upcoming, inputs[0], size);
    EACH_VECTOR(size, {
        if (!own) pace(next, at);
        vec before[BLOCK_OUTPUTS], change[BLOCK_OUTPUTS];
        UNROLLED for (int j = own; j < n; j++) {
            before[j] = load(outputs[j] + at, lanes);
            change[j] = NOTHING;
        }
        UNROLLED for (int i = 0; i < W2V_TILE_INPUTS; i++) {
            if (i > 1 && i == m) break;
            if (own) w2v_prefetch_to_write(next[i] + at);
            const float *gradients = pairs[i / 2].floats + i % 2 * n;
            float *row = inputs[i];
            vec input = load(row + at, lanes), moved = input, more = NOTHING; /* two chains */
            if (own) {
                float *place = targets[i] + at;
                vec target = in_register(load(place, lanes)), gradient = splat(gradients[0]);
                moved += gradient * target;
                store(place, target + gradient * input, lanes);
            }
            UNROLLED for (int j = own; j < n; j++) {
                vec gradient = splat(gradients[j]);
                change[j] = in_register(change[j] + gradient * input);
                if (j < 3) moved += gradient * before[j];
                else more += gradient * before[j];
            }
            store(row + at, moved + more, lanes);
        }
        if (!frozen) {
            UNROLLED for (int j = own; j < n; j++)
                store(outputs[j] + at, load(outputs[j] + at, lanes) + change[j], lanes);
        }
    });
}

/* A lone input's gradients stay in registers. */
INLINE void apply_to_one(w2v_tile *tile, int64_t first, const int n, const Pair *pair,
                         const int frozen) {
    float *row = tile->inputs[0], *outputs[BLOCK_OUTPUTS];
    const int64_t size = tile->size;
    const float *next[W2V_PACED_ROWS];
    vec gradients[BLOCK_OUTPUTS];
    for (int k = 0; k < W2V_PACED_ROWS; k++) next[k] = take(&tile->upcoming, row, size);
    UNROLLED for (int j = 0; j < n; j++) {
        outputs[j] = tile->outputs[first + j];
        gradients[j] = splat(pair->floats[j]);
    }
    EACH_VECTOR(size, {
        if (!frozen) pace(next, at);
        vec input = load(row + at, lanes), moved[2] = {input, NOTHING};
        UNROLLED for (int j = 0; j < n; j++) {
            vec before = in_register(load(outputs[j] + at, lanes));
            moved[j & 1] += gradients[j] * before;
            if (!frozen) store(outputs[j] + at, before + gradients[j] * input, lanes);
        }
        store(row + at, moved[0] + moved[1], lanes);
    });
}

INLINE float update_one(w2v_tile *tile, const int64_t count) {
    Pair pairs[BLOCKS];
    vec losses = {0};
    EACH_BLOCK(count, 6, {
        vec *scores = pairs[first / 6].vectors;
        multiply(tile, 0, 1, first, n, 0, scores);
        losses += grade(tile, scores, n, tile->labels >> first);
    })
    EACH_BLOCK(count, 6, {
        if (tile->frozen_outputs) apply_to_one(tile, first, n, pairs + first / 6, 1);
        else apply_to_one(tile, first, n, pairs + first / 6, 0);
    })
    return total(losses);
}

/* A lone input has so little arithmetic that the loops over blocks count. */
APART float update_one_block(w2v_tile *tile) { return update_one(tile, BLOCK_OUTPUTS); }
APART float update_blocks(w2v_tile *tile) { return update_one(tile, tile->output_count); }

APART float update_group(w2v_tile *tile) {
    Pair pairs[BLOCKS][W2V_TILE_INPUTS / 2];
    const int64_t count = tile->output_count;
    vec losses = {0};
    EACH_BLOCK(count, 6, losses += score(tile, first, n, 0, pairs[first / 6]))
    EACH_BLOCK(count, 6, apply(tile, first, n, 0, pairs[first / 6]))
    return total(losses);
}

APART float update_batch(w2v_tile *tile) {
    Pair pairs[W2V_TILE_INPUTS / 2];
    vec losses = {0};
    EACH_BLOCK(tile->output_count, 6, {
        losses = score(tile, 0, n, 1, pairs);
        apply(tile, 0, n, 1, pairs);
    })
    return total(losses);
}

static float update(w2v_tile *tile) {
    if (tile->input_count > 1) return tile->targets ? update_batch(tile) : update_group(tile);
    return tile->output_count == BLOCK_OUTPUTS ? update_one_block(tile) : update_blocks(tile);
}

INLINE void gather_block(const w2v_copy *copy, const int adding, float *const *block,
                         const float *weights, const int n, float scale, w2v_upcoming *upcoming) {
    const int64_t size = copy->size;
    float *now = copy->now, *base = copy->base;
    const float *rows[10], *next = take(upcoming, NULL, size);
    vec shares[10];
    UNROLLED for (int i = 0; i < n; i++) {
        rows[i] = block[i];
        shares[i] = splat(weights ? weights[i] * scale : scale);
    }
    EACH_VECTOR(size, {
        if (next) w2v_prefetch_to_write(next + at);
        vec sums[2] = {adding ? load(now + at, lanes) : NOTHING, NOTHING};
        UNROLLED for (int i = 0; i < n; i++) sums[i & 1] += shares[i] * load(rows[i] + at, lanes);
        store(now + at, sums[0] + sums[1], lanes);
        store(base + at, sums[0] + sums[1], lanes);
    });
}

static void gather(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                   float scale, w2v_upcoming *upcoming) {
    EACH_BLOCK(count, 10, {
        const float *own = weights ? weights + first : NULL;
        gather_block(copy, first > 0, rows + first, own, n, scale, upcoming);
    })
}

INLINE void scatter_block(const w2v_copy *copy, float *const *block, const float *weights,
                          const int n, float scale, w2v_upcoming *upcoming) {
    const int64_t size = copy->size;
    const float *now = copy->now, *base = copy->base, *next = take(upcoming, NULL, size);
    float *rows[10];
    vec shares[10];
    UNROLLED for (int i = 0; i < n; i++) {
        rows[i] = block[i];
        shares[i] = splat(weights ? weights[i] * scale : scale);
    }
    EACH_VECTOR(size, {
        if (next) w2v_prefetch_to_write(next + at);
        vec change = in_register(load(now + at, lanes) - load(base + at, lanes));
        UNROLLED for (int i = 0; i < n; i++)
            store(rows[i] + at, load(rows[i] + at, lanes) + shares[i] * change, lanes);
    });
}

static void scatter(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                    float scale, w2v_upcoming *upcoming) {
    if (weights)
        EACH_BLOCK(count, 10, scatter_block(copy, rows + first, weights + first, n, scale, upcoming))
    else
        EACH_BLOCK(count, 10, scatter_block(copy, rows + first, NULL, n, scale, upcoming))
}

static float overlap(const w2v_copy *copy, const float *other) {
    vec along = {0}, square = {0};
    EACH_VECTOR(copy->size, {
        vec base = load(copy->base + at, lanes), change = load(copy->now + at, lanes) - base;
        along += change * (load(other + at, lanes) - base);
        square += change * change;
    });
    return total(along) / (total(square) + 1e-30f);
}

static float dot(const float *one, const float *other, int64_t size) {
    vec sum = {0};
    EACH_VECTOR(size, sum += load(one + at, lanes) * load(other + at, lanes););
    return total(sum);
}

static void subtract(float *row, const float *after, const float *before, int64_t size) {
    EACH_VECTOR(size, store(row + at, load(after + at, lanes) - load(before + at, lanes), lanes););
}

static void add_scaled(float *row, const float *other, float scale, int64_t size) {
    EACH_VECTOR(size, {
        store(row + at, load(row + at, lanes) + scale * load(other + at, lanes), lanes);
    });
}

static void project(float *row, const float *vector, const float *onto, const float *weights,
                    int64_t count, int64_t size) {
    EACH_BLOCK(count, 6, {
        const float *block = onto + first * size;
        vec sums[BLOCK_SUMS], shares[6];
        float products[6];
        UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat(0);
        EACH_VECTOR(size, {
            UNROLLED for (int j = 0; j < n; j++)
                sums[j] += load(vector + at, lanes) * load(block + j * size + at, lanes);
        });
        total_each(sums, n);
        memcpy(products, sums, n * sizeof(float));
        UNROLLED for (int j = 0; j < n; j++) shares[j] = splat(products[j] * weights[first + j]);
        EACH_VECTOR(size, {
            vec sum = load(row + at, lanes);
            UNROLLED for (int j = 0; j < n; j++) sum += shares[j] * load(block + j * size + at, lanes);
            store(row + at, sum, lanes);
        });
    })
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

const w2v_kernel KERNEL = {
    KERNEL_NAME, update, gather, scatter, overlap, dot, subtract, add_scaled, project, spin, scan,
};
