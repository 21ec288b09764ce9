/* This is the one source of every kernel. The including file defines KERNEL, KERNEL_NAME and LANES,
   which is the number of floats in a SIMD register.

   An update of a tile is three small matrix products: scores = inputs * outputs', then
   inputs += gradients * outputs and outputs += gradients' * inputs (Ji, Satish, Li and Dubey 2016,
   "Parallelizing Word2Vec in Shared and Distributed Memory"). The rows are scattered in memory and
   too few to repay a call to BLAS, so the products are blocked for the registers here. Parameters
   such as `m` and `n` are constants after inlining, which lets the compiler unroll their loops. */
#include "vector.h"

/* Two inputs by six outputs of dot products, or six outputs and their six changes, fit in the
   sixteen registers of AVX2. */
enum { BLOCK_OUTPUTS = W2V_BLOCK_OUTPUTS, BLOCK_SUMS = 2 * BLOCK_OUTPUTS };
enum { BLOCKS = W2V_TILE_OUTPUTS / BLOCK_OUTPUTS };

#define VECTORS(floats) (((floats) + LANES - 1) / LANES)

/* This holds the scores of two inputs against a block of outputs, and later their gradients. */
typedef union {
    vec vectors[VECTORS(BLOCK_SUMS)];
    float floats[BLOCK_SUMS];
} Scores;

/* Adding -0.0f changes nothing, so a sum that starts from it costs no instruction to start. */
#define MINUS_ZERO splat(-0.0f)

static const int32_t LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Return exp(-x) to a relative error of 4e-6. The bounds keep denormals out of the rows. */
INLINE vec exp_of_minus(vec x) {
    const float rounder = 12582912.0f + 127; /* Adding this leaves an exponent in the low bits. */
    vec power = larger(splat(-30), smaller(splat(30), x)) * -1.44269504f;
    vec whole = power + rounder;
    vec f = power - (whole - rounder), f2 = f * f;
    vec fraction = (1.0f + 0.69312105f * f) +
                   f2 * ((0.24022349f + 0.05592198f * f) + 0.00966637f * f2);
    return fraction * floats_of(shift_left(bits_of(whole), 23));
}

/* Return log(1 + a / b) for a <= b, by the series of 2 atanh(a / (a + 2b)). */
INLINE vec log_one_plus(vec a, vec b) {
    vec u = a / (a + 2.0f * b), u2 = u * u;
    return u * (2.0f + u2 * (2.0f / 3 + u2 * (2.0f / 5 + u2 * (2.0f / 7 + u2 * (2.0f / 9)))));
}

/* Take the next row for a loop to prefetch. If there is none, return `cached`, a harmless row. */
INLINE const float *next_to_prefetch(w2v_prefetch_queue *queue, const float *cached, int64_t size) {
    if (!queue || queue->taken == queue->added) return cached;
    const float *row = queue->rows[queue->taken++ % W2V_PREFETCH_CAPACITY];
    w2v_prefetch_to_write(row + size - 1); /* The loop may miss the row's last cache line. */
    return row;
}

INLINE void prefetch_lines(const float *const *rows, int64_t at) {
    if (at % W2V_LINE_FLOATS == 0) {
        UNROLLED for (int k = 0; k < W2V_PREFETCHED_PER_LOOP; k++)
            w2v_prefetch_to_write(rows[k] + at);
    }
}

/* Write the dot product of input i and output j to float i * n + j of `scores`, for m inputs and
   n outputs. With `own`, output 0 is each input's own target. */
INLINE void multiply(w2v_tile *tile, int64_t input, const int m, int64_t output, const int n,
                     const int own, vec *scores) {
    float *const *inputs = tile->inputs + input, *const *outputs = tile->outputs + output;
    const int64_t size = tile->size;
    const float *next = own ? next_to_prefetch(&tile->queue, inputs[0], size) : NULL;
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
INLINE vec to_gradients(const w2v_tile *tile, vec *scores, const int count, uint32_t labels) {
    vec losses = {0};
    UNROLLED for (int k = 0; k < VECTORS(count); k++) {
        ivec lane = load_ints(LANE_NUMBERS + k * LANES);
        ivec flip = shift_left((ivec)((labels + (uvec){0}) >> (uvec)lane), 31);
        vec violation = floats_of(bits_of(scores[k]) ^ flip), odds = exp_of_minus(violation);
        scores[k] = floats_of(bits_of(splat(-tile->rate)) ^ flip) / (1.0f + odds);
        vec loss = larger(splat(0), violation);
        if (tile->exact_loss) loss += log_one_plus(smaller(splat(1), odds), larger(splat(1), odds));
        losses += floats_of(bits_of(loss) & ((lane - count) >> 31));
    }
    return losses;
}

/* Compute the gradients for a block of outputs, and return the losses. All dot products come first,
   since a sigmoid's long chain of dependent instructions would hold up the products behind it. */
INLINE vec score(w2v_tile *tile, int64_t first, const int n, const int own, Scores *scores) {
    const int64_t m = tile->input_count;
    const uint32_t labels = tile->labels >> first & ((1u << n) - 1);
    vec losses = {0};
    for (int64_t i = 0; i < m / 2; i++) multiply(tile, 2 * i, 2, first, n, own, scores[i].vectors);
    if (m & 1) multiply(tile, m - 1, 1, first, n, own, scores[m / 2].vectors);
    for (int64_t i = 0; i < m / 2; i++)
        losses += to_gradients(tile, scores[i].vectors, 2 * n, labels | labels << n);
    if (m & 1) losses += to_gradients(tile, scores[m / 2].vectors, n, labels);
    return losses;
}

/* Update the inputs and a block of outputs in one pass. Changes are added to what memory holds at
   that moment, so a row that is in the tile twice gets both of its changes.
   With `own`, output 0 is each input's own target. */
INLINE void apply(w2v_tile *tile, int64_t first, const int n, const int own, const Scores *scores) {
    float *const *inputs = tile->inputs, *const *targets = tile->targets;
    float *outputs[BLOCK_OUTPUTS];
    const float *next[W2V_TILE_INPUTS];
    const int64_t size = tile->size;
    const int m = tile->input_count, frozen = tile->frozen_outputs;
    UNROLLED for (int j = own; j < n; j++) outputs[j] = tile->outputs[first + j];
    for (int i = 0; i < (own ? m : W2V_PREFETCHED_PER_LOOP); i++)
        next[i] = next_to_prefetch(&tile->queue, inputs[0], size);
    EACH_VECTOR(size, {
        if (!own) prefetch_lines(next, at);
        vec before[BLOCK_OUTPUTS], change[BLOCK_OUTPUTS];
        UNROLLED for (int j = own; j < n; j++) {
            before[j] = load(outputs[j] + at, lanes);
            change[j] = MINUS_ZERO;
        }
        UNROLLED for (int i = 0; i < W2V_TILE_INPUTS; i++) {
            if (i > 1 && i == m) break;
            if (own) w2v_prefetch_to_write(next[i] + at);
            const float *gradients = scores[i / 2].floats + i % 2 * n;
            float *row = inputs[i];
            /* The sum is split in two, so that its multiply-adds overlap. */
            vec input = load(row + at, lanes), moved = input, more = MINUS_ZERO;
            if (own) {
                float *address = targets[i] + at;
                vec target = in_register(load(address, lanes)), gradient = splat(gradients[0]);
                moved += gradient * target;
                store(address, target + gradient * input, lanes);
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

/* Do as `apply` does for a single input, whose gradients can stay in registers. */
INLINE void apply_to_one(w2v_tile *tile, int64_t first, const int n, const Scores *scores,
                         const int frozen) {
    float *row = tile->inputs[0], *outputs[BLOCK_OUTPUTS];
    const int64_t size = tile->size;
    const float *next[W2V_PREFETCHED_PER_LOOP];
    vec gradients[BLOCK_OUTPUTS];
    for (int k = 0; k < W2V_PREFETCHED_PER_LOOP; k++)
        next[k] = next_to_prefetch(&tile->queue, row, size);
    UNROLLED for (int j = 0; j < n; j++) {
        outputs[j] = tile->outputs[first + j];
        gradients[j] = splat(scores->floats[j]);
    }
    EACH_VECTOR(size, {
        if (!frozen) prefetch_lines(next, at);
        vec input = load(row + at, lanes), moved[2] = {input, MINUS_ZERO};
        UNROLLED for (int j = 0; j < n; j++) {
            vec before = in_register(load(outputs[j] + at, lanes));
            moved[j & 1] += gradients[j] * before;
            if (!frozen) store(outputs[j] + at, before + gradients[j] * input, lanes);
        }
        store(row + at, moved[0] + moved[1], lanes);
    });
}

INLINE float update_one(w2v_tile *tile, const int64_t count) {
    Scores scores[BLOCKS];
    vec losses = {0};
    EACH_BLOCK(count, 6, {
        vec *block = scores[first / 6].vectors;
        multiply(tile, 0, 1, first, n, 0, block);
        losses += to_gradients(tile, block, n, tile->labels >> first);
    })
    EACH_BLOCK(count, 6, {
        if (tile->frozen_outputs) apply_to_one(tile, first, n, scores + first / 6, 1);
        else apply_to_one(tile, first, n, scores + first / 6, 0);
    })
    return total(losses);
}

/* A single input has so little arithmetic that the loop over blocks would cost a noticeable part
   of it. So the usual case, one full block, is compiled separately. */
NOINLINE float update_one_block(w2v_tile *tile) { return update_one(tile, BLOCK_OUTPUTS); }
NOINLINE float update_blocks(w2v_tile *tile) { return update_one(tile, tile->output_count); }

/* Update several inputs that have all their outputs in common. */
NOINLINE float update_shared(w2v_tile *tile) {
    Scores scores[BLOCKS][W2V_TILE_INPUTS / 2];
    const int64_t count = tile->output_count;
    vec losses = {0};
    EACH_BLOCK(count, 6, losses += score(tile, first, n, 0, scores[first / 6]))
    EACH_BLOCK(count, 6, apply(tile, first, n, 0, scores[first / 6]))
    return total(losses);
}

/* Update a mini-batch, whose inputs share their negatives but have their own targets. */
NOINLINE float update_batch(w2v_tile *tile) {
    Scores scores[W2V_TILE_INPUTS / 2];
    vec losses = {0};
    EACH_BLOCK(tile->output_count, 6, {
        losses = score(tile, 0, n, 1, scores);
        apply(tile, 0, n, 1, scores);
    })
    return total(losses);
}

static float update(w2v_tile *tile) {
    if (tile->input_count > 1) return tile->targets ? update_batch(tile) : update_shared(tile);
    return tile->output_count == BLOCK_OUTPUTS ? update_one_block(tile) : update_blocks(tile);
}

INLINE void gather_block(const w2v_copy *copy, const int adding, float *const *block,
                         const float *weights, const int n, float scale,
                         w2v_prefetch_queue *queue) {
    const int64_t size = copy->size;
    float *current = copy->current, *base = copy->base;
    const float *rows[10], *next = next_to_prefetch(queue, NULL, size);
    vec factors[10];
    UNROLLED for (int i = 0; i < n; i++) {
        rows[i] = block[i];
        factors[i] = splat(weights ? weights[i] * scale : scale);
    }
    EACH_VECTOR(size, {
        if (next) w2v_prefetch_to_write(next + at);
        vec sums[2] = {adding ? load(current + at, lanes) : MINUS_ZERO, MINUS_ZERO};
        UNROLLED for (int i = 0; i < n; i++) sums[i & 1] += factors[i] * load(rows[i] + at, lanes);
        store(current + at, sums[0] + sums[1], lanes);
        store(base + at, sums[0] + sums[1], lanes);
    });
}

static void gather(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                   float scale, w2v_prefetch_queue *queue) {
    EACH_BLOCK(count, 10, {
        const float *block_weights = weights ? weights + first : NULL;
        gather_block(copy, first > 0, rows + first, block_weights, n, scale, queue);
    })
}

INLINE void scatter_block(const w2v_copy *copy, float *const *block, const float *weights,
                          const int n, float scale, w2v_prefetch_queue *queue) {
    const int64_t size = copy->size;
    const float *current = copy->current, *base = copy->base;
    const float *next = next_to_prefetch(queue, NULL, size);
    float *rows[10];
    vec factors[10];
    UNROLLED for (int i = 0; i < n; i++) {
        rows[i] = block[i];
        factors[i] = splat(weights ? weights[i] * scale : scale);
    }
    EACH_VECTOR(size, {
        if (next) w2v_prefetch_to_write(next + at);
        vec change = in_register(load(current + at, lanes) - load(base + at, lanes));
        UNROLLED for (int i = 0; i < n; i++)
            store(rows[i] + at, load(rows[i] + at, lanes) + factors[i] * change, lanes);
    });
}

static void scatter(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                    float scale, w2v_prefetch_queue *queue) {
    if (weights)
        EACH_BLOCK(count, 10, scatter_block(copy, rows + first, weights + first, n, scale, queue))
    else
        EACH_BLOCK(count, 10, scatter_block(copy, rows + first, NULL, n, scale, queue))
}

static float overlap(const w2v_copy *copy, const float *other) {
    vec along = {0}, square = {0};
    EACH_VECTOR(copy->size, {
        vec base = load(copy->base + at, lanes), change = load(copy->current + at, lanes) - base;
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
        vec sums[BLOCK_SUMS], factors[6];
        float products[6];
        UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat(0);
        EACH_VECTOR(size, {
            UNROLLED for (int j = 0; j < n; j++)
                sums[j] += load(vector + at, lanes) * load(block + j * size + at, lanes);
        });
        total_each(sums, n);
        memcpy(products, sums, n * sizeof(float));
        UNROLLED for (int j = 0; j < n; j++) factors[j] = splat(products[j] * weights[first + j]);
        EACH_VECTOR(size, {
            vec sum = load(row + at, lanes);
            UNROLLED for (int j = 0; j < n; j++)
                sum += factors[j] * load(block + j * size + at, lanes);
            store(row + at, sum, lanes);
        });
    })
}

static double multiply_adds(int64_t repeats, float *sink) {
    vec sums[BLOCK_SUMS], factor = splat(*sink);
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = splat((float)k);
    for (int64_t repeat = 0; repeat < repeats; repeat++) {
        UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) sums[k] = sums[k] * factor + factor;
    }
    UNROLLED for (int k = 0; k < BLOCK_SUMS; k++) *sink += total(sums[k]);
    return 2.0 * LANES * BLOCK_SUMS * (double)repeats;
}

#include "scan.h"

const w2v_kernel KERNEL = {
    KERNEL_NAME, update, gather, scatter, overlap, dot, subtract, add_scaled, project,
    multiply_adds, scan,
};
