/* The kernel, written once. The including file defines LANES, KERNEL and KERNEL_NAME. */
#include "vector.h"

/* Two inputs by six outputs of dot products, or six outputs and their six changes, fit in the
   sixteen registers of AVX2. */
enum { BLOCK_OUTPUTS = 6, BLOCK_SUMS = 2 * BLOCK_OUTPUTS };

static const int32_t LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* exp(-x) for x >= 0, to a relative error of 4e-6. The floor keeps denormals out of the rows. */
INLINE vec exp_of_minus(vec x) {
    const float rounder = 12582912.0f; /* 1.5 * 2^23: adding it leaves only the integer part */
    vec power = choose(if_negative(x - 30.0f), x, splat(30.0f)) * -1.44269504f;
    vec whole = power + rounder;
    vec f = power - (whole - rounder), f2 = f * f;
    vec fraction = (1.0f + 0.69312105f * f) +
                   f2 * ((0.24022349f + 0.05592198f * f) + 0.00966637f * f2);
    return floats_of(bits_of(fraction) + shift_left(bits_of(whole), 23));
}

/* log(1 + x) for x from 0 to 1, by the series of 2 atanh(x / (2 + x)). */
INLINE vec log_one_plus(vec x) {
    vec u = x / (2.0f + x), u2 = u * u;
    return u * (2.0f + u2 * (2.0f / 3 + u2 * (2.0f / 5 + u2 * (2.0f / 7 + u2 * (2.0f / 9)))));
}

/* Write rate * (label - sigmoid(input . output)) for each pair, and return the losses. */
INLINE vec score_block(const w2v_tile *tile, float *const *inputs, const int m,
                       float *const *outputs, const int n, uint32_t labels, float *gradients) {
    vec sums[BLOCK_SUMS], losses = {0};
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat(0);
    EACH_VECTOR(tile->size, {
        vec first = load(inputs[0] + at, lanes), second = load(inputs[m - 1] + at, lanes);
        UNROLLED for (int j = 0; j < n; j++) {
            vec output = load(outputs[j] + at, lanes);
            sums[j] += first * output;
            if (m == 2) sums[n + j] += second * output;
        }
    });
    total_each(sums, m * n);
    labels &= (1u << n) - 1;
    labels |= labels << n;
    UNROLLED for (int k = 0; k < (m * n + LANES - 1) / LANES; k++) {
        ivec lane = load_ints(LANE_NUMBERS + k * LANES);
        ivec flip = shift_left((ivec)((labels + (uvec){0}) >> (uvec)lane), 31);
        vec wrongness = floats_of(bits_of(sums[k]) ^ flip);
        vec distance = floats_of(bits_of(sums[k]) & INT32_MAX);
        vec tail = exp_of_minus(distance);
        vec step = choose(if_negative(wrongness), tail, splat(1)) *
                   floats_of(bits_of(splat(-tile->rate)) ^ flip);
        store(gradients + k * LANES, step / (1.0f + tail), LANES);
        vec loss = 0.5f * (wrongness + distance);
        if (tile->exact_loss) loss += log_one_plus(tail);
        losses += floats_of(bits_of(loss) & ((lane - m * n) >> 31));
    }
    return losses;
}

INLINE vec score(const w2v_tile *tile, int first, const int n, float *gradients) {
    float *const *outputs = tile->outputs + first;
    uint32_t labels = tile->labels >> first;
    vec losses = {0};
    int i = 0;
    for (; i + 2 <= tile->input_count; i += 2)
        losses += score_block(tile, tile->inputs + i, 2, outputs, n, labels, gradients + i * n);
    if (i < tile->input_count)
        losses += score_block(tile, tile->inputs + i, 1, outputs, n, labels, gradients + i * n);
    return losses;
}

/* One pass moves both sides. Changes are added to what memory holds at that moment, so a row
   that stands twice in the tile gets both. */
INLINE void apply(const w2v_tile *tile, int first, const int n, const float *gradients) {
    float *const *inputs = tile->inputs;
    float *outputs[BLOCK_OUTPUTS];
    const int m = tile->input_count, frozen = tile->frozen_outputs;
    const int64_t size = tile->size;
    UNROLLED for (int j = 0; j < n; j++) outputs[j] = tile->outputs[first + j];
    EACH_VECTOR(size, {
        vec before[BLOCK_OUTPUTS], change[BLOCK_OUTPUTS];
        UNROLLED for (int j = 0; j < n; j++) {
            before[j] = load(outputs[j] + at, lanes);
            change[j] = splat(0);
        }
        for (int i = 0; i < m; i++) {
            float *row = inputs[i] + at;
            vec input = load(row, lanes), moved = input;
            UNROLLED for (int j = 0; j < n; j++) {
                vec gradient = splat(gradients[i * n + j]);
                moved += gradient * before[j];
                change[j] += gradient * input;
            }
            store(row, moved, lanes);
        }
        if (!frozen) {
            UNROLLED for (int j = 0; j < n; j++)
                store(outputs[j] + at, load(outputs[j] + at, lanes) + change[j], lanes);
        }
    });
}

/* A lone input stays in registers while the outputs stream past, which halves the instructions. */
INLINE void apply_to_one(const w2v_tile *tile, const float *gradients) {
    float *row = tile->inputs[0], *const *outputs = tile->outputs;
    const int n = tile->output_count, frozen = tile->frozen_outputs;
    float *const *sources = tile->source_count ? tile->sources : tile->inputs;
    const int64_t size = tile->size, source_count = tile->source_count ? tile->source_count : 1;
    const vec share = splat(tile->source_count ? tile->share : 1);
    EACH_STRIP(size, {
        vec input[STRIP], change[STRIP];
        IN_STRIP(input[k] = load(row + strip + at, lanes); change[k] = splat(0))
        for (int j = 0; j < n; j++) {
            float *output = outputs[j] + strip;
            vec gradient = splat(gradients[j]);
            if (frozen) {
                IN_STRIP(change[k] += gradient * load(output + at, lanes))
                continue;
            }
            IN_STRIP(vec before = load(output + at, lanes); change[k] += gradient * before;
                     store(output + at, before + gradient * input[k], lanes))
        }
        for (int64_t i = 0; i < source_count; i++) {
            float *source = sources[i] + strip;
            IN_STRIP(store(source + at, load(source + at, lanes) + share * change[k], lanes))
        }
    })
}

/* Run the statement for each block of outputs, with its width `n` known to the compiler. */
#define EACH_BLOCK(count, ...)                                                                    \
    for (int first = 0; first < (count); first += BLOCK_OUTPUTS)                                  \
        switch ((count) - first < BLOCK_OUTPUTS ? (count) - first : BLOCK_OUTPUTS) {              \
            CASES_TO_6(n, __VA_ARGS__)                                                            \
        }

static float update(const w2v_tile *tile) {
    float gradients[W2V_TILE_INPUTS * W2V_TILE_OUTPUTS + 16]; /* whole vectors are stored */
    const int m = tile->input_count, count = tile->output_count;
    vec losses = {0};
    EACH_BLOCK(count, losses += score(tile, first, n, gradients + first * m))
    if (m == 1) {
        apply_to_one(tile, gradients);
    } else {
        EACH_BLOCK(count, apply(tile, first, n, gradients + first * m))
    }
    return total(losses);
}

static void mix(float *mixed, float *const *rows, int64_t count, float scale, int64_t size) {
    EACH_STRIP(size, {
        vec sum[STRIP];
        IN_STRIP(sum[k] = load(rows[0] + strip + at, lanes))
        for (int64_t i = 1; i < count; i++) IN_STRIP(sum[k] += load(rows[i] + strip + at, lanes))
        IN_STRIP(store(mixed + strip + at, sum[k] * scale, lanes))
    })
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

const w2v_kernel KERNEL = {KERNEL_NAME, update, mix, add_change, merge, spin};
