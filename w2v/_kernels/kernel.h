/* Each instruction set has a kernel: a table of functions for the arithmetic of training and
   search. */
#ifndef W2V_KERNEL_H
#define W2V_KERNEL_H

#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)
#define W2V_VECTOR_TYPES 1
#if defined(__x86_64__)
#define W2V_X86 1
#elif defined(__aarch64__)
#define W2V_NEON 1
#endif
#endif

/* A tile has at most so many inputs and outputs. Its outputs are processed in blocks. */
enum { W2V_TILE_INPUTS = 10, W2V_TILE_OUTPUTS = 24, W2V_BLOCK_OUTPUTS = 6 };
enum { W2V_PREFETCH_CAPACITY = 32, W2V_PREFETCHED_PER_LOOP = 3, W2V_LINE_FLOATS = 16 };

/* This ring holds rows that will soon be written. A burst of prefetches stalls once the cache's few
   fill buffers are taken. So each of a kernel's loops takes a few rows from the ring, and fetches
   them a cache line at a time beside its arithmetic. They must be the length of the loop's rows. */
typedef struct {
    const float *rows[W2V_PREFETCH_CAPACITY];
    uint32_t added, taken;
} w2v_prefetch_queue;

/* A tile is a small matrix product: every input row is scored against every output row. Rows may
   repeat, and need no alignment. All scores are computed first. Then each block of outputs is
   updated with the inputs as the earlier blocks have left them. */
typedef struct {
    float *const *inputs;
    float *const *outputs;
    /* Unless this is NULL, input i has targets[i] for outputs[0], and there is only one block. */
    float *const *targets;
    int input_count, output_count;
    uint32_t labels; /* Bit j is the label of output j. */
    float rate;
    int64_t size;
    int frozen_outputs;
    int exact_loss;
    w2v_prefetch_queue queue;
} w2v_tile;

/* This is a worker's copy of a row, or of a combination of rows. `base` keeps the value that it
   was made with, so its change is current - base. */
typedef struct {
    float *current, *base;
    int64_t size;
} w2v_copy;

typedef struct {
    const char *name;
    /* Take one logistic gradient step on the inputs and outputs, in place. Return the summed loss,
       or without exact_loss only its hinge part, which is enough to notice divergence. */
    float (*update)(w2v_tile *tile);
    /* Set current and base to scale * sum(weights * rows). `weights` and `queue` may be NULL. */
    void (*gather)(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                   float scale, w2v_prefetch_queue *queue);
    /* Add scale * weights[i] * the copy's change to rows[i]. `weights` and `queue` may be NULL. */
    void (*scatter)(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                    float scale, w2v_prefetch_queue *queue);
    /* Project other - base onto the copy's change, and return it as a multiple of that change. */
    float (*overlap)(const w2v_copy *copy, const float *other);
    float (*dot)(const float *one, const float *other, int64_t size);
    /* Set row to after - before. */
    void (*subtract)(float *row, const float *after, const float *before, int64_t size);
    /* Add scale * other to row. */
    void (*add_scaled)(float *row, const float *other, float scale, int64_t size);
    /* Add weights[j] * dot(vector, onto[j]) * onto[j] to row, for `count` contiguous rows j. */
    void (*project)(float *row, const float *vector, const float *onto, const float *weights,
                    int64_t count, int64_t size);
    /* Run multiply-adds in registers, to measure the peak speed. Return the operations done. */
    double (*multiply_adds)(int64_t repeats, float *sink);
    /* Write the norms of `count` rows, and their cosines with a unit query. The rows are those in
       `chosen`, or the first ones if it is NULL. */
    void (*scan)(const float *matrix, int64_t size, const int64_t *chosen, int64_t count,
                 const float *query, float *cosines, float *norms);
} w2v_kernel;

/* Return a kernel that this machine can run. Index 0 is the fastest, and NULL follows the last. */
const w2v_kernel *w2v_usable_kernel(int index);

static inline void w2v_prefetch(const void *address) {
#ifdef W2V_VECTOR_TYPES
    __builtin_prefetch(address);
#endif
}

/* Asking to own a cache line at once saves a second trip to the core that last wrote it. */
static inline void w2v_prefetch_to_write(const float *address) {
#if defined(W2V_X86)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#elif defined(W2V_VECTOR_TYPES)
    __builtin_prefetch(address, 1);
#endif
}

/* A row gets the same number of prefetches at any alignment, which keeps the branches predictable.
   Only its first 320 floats are requested, since the hardware prefetcher follows on from there. */
#define W2V_EACH_LINE(fetch, row, size)                                                           \
    do {                                                                                          \
        const float *last = row + (size < 320 ? size : 320) - 1;                                  \
        for (; last - row > 2 * W2V_LINE_FLOATS; row += 3 * W2V_LINE_FLOATS) {                    \
            fetch(row), fetch(row + W2V_LINE_FLOATS), fetch(row + 2 * W2V_LINE_FLOATS);           \
        }                                                                                         \
        for (; last - row > 3; row += W2V_LINE_FLOATS) fetch(row);                                \
        fetch(last);                                                                              \
    } while (0)

static inline void w2v_prefetch_floats(const float *row, int64_t size, int read_only) {
    if (read_only) W2V_EACH_LINE(w2v_prefetch, row, size);
    else W2V_EACH_LINE(w2v_prefetch_to_write, row, size);
}

#endif
