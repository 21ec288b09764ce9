/* The arithmetic of training and search, as a table of functions for each instruction set. */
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

enum { W2V_TILE_INPUTS = 10, W2V_TILE_OUTPUTS = 24, W2V_BLOCK_OUTPUTS = 6 };
enum { W2V_UPCOMING = 32, W2V_PACED_ROWS = 3, W2V_LINE_FLOATS = 16 };

/* Rows that will soon be written. A burst of prefetches stalls once the cache's few fill buffers
   are taken, so a kernel's loops each take a few of them, and fetch them a line at a time beside
   the arithmetic. They are as long as the loop's own rows. */
typedef struct {
    const float *rows[W2V_UPCOMING];
    uint32_t added, taken;
} w2v_upcoming;

/* Every input row predicts every output row. Rows may repeat, and need no alignment. All are scored
   first, and then each block of outputs meets the inputs as the blocks before it have moved them. */
typedef struct {
    float *const *inputs;
    float *const *outputs;
    float *const *targets; /* or NULL; input i's own outputs[0], in a tile of one block */
    int input_count, output_count;
    uint32_t labels; /* bit j is the right answer for output j */
    float rate;
    int64_t size;
    int frozen_outputs;
    int exact_loss;
    w2v_upcoming upcoming;
} w2v_tile;

/* A worker's own copy of a row, or of a mixture of rows, and what it held when it was made. */
typedef struct {
    float *now, *base;
    int64_t size;
} w2v_copy;

typedef struct {
    const char *name;
    /* One logistic gradient step on both sides, in place. Returns the summed loss, or without
       exact_loss only its hinge part, which is enough to notice divergence. */
    float (*update)(w2v_tile *tile);
    /* now = base = scale * sum(weights * rows). `weights` and `upcoming` may be NULL. */
    void (*gather)(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                   float scale, w2v_upcoming *upcoming);
    /* Each row += scale * its weight * (now - base). The same two may be NULL. */
    void (*scatter)(const w2v_copy *copy, float *const *rows, const float *weights, int64_t count,
                    float scale, w2v_upcoming *upcoming);
    /* How far `other` lies from the base in the direction of the copy's change, in such changes. */
    float (*overlap)(const w2v_copy *copy, const float *other);
    float (*dot)(const float *one, const float *other, int64_t size);
    /* row = after - before */
    void (*subtract)(float *row, const float *after, const float *before, int64_t size);
    /* row += scale * other */
    void (*add_scaled)(float *row, const float *other, float scale, int64_t size);
    /* row += weights[j] * dot(vector, onto[j]) * onto[j], for `count` rows that lie end to end. */
    void (*project)(float *row, const float *vector, const float *onto, const float *weights,
                    int64_t count, int64_t size);
    /* Multiply-adds in registers, for measuring the peak. Returns the operations done. */
    double (*spin)(int64_t rounds, float *sink);
    /* The cosines with a unit query, and the lengths, of `count` rows: the first, or `chosen`. */
    void (*scan)(const float *matrix, int64_t size, const int64_t *chosen, int64_t count,
                 const float *query, float *cosines, float *norms);
} w2v_kernel;

/* The kernels that this processor and operating system can run, fastest first; then NULL. */
const w2v_kernel *w2v_usable_kernel(int index);

static inline void w2v_prefetch(const void *address) {
#ifdef W2V_VECTOR_TYPES
    __builtin_prefetch(address);
#endif
}

/* Asking for ownership at once saves a second trip to the core that last wrote the line. */
static inline void w2v_prefetch_to_write(const float *address) {
#if defined(W2V_X86)
    __asm__ volatile("prefetchw %0" : : "m"(*address));
#elif defined(W2V_VECTOR_TYPES)
    __builtin_prefetch(address, 1);
#endif
}

/* The same number of lines for any alignment keeps the branches predictable. The processor
   follows a long row by itself once it has seen the start. */
#define W2V_EACH_LINE(fetch, row, size)                                                           \
    do {                                                                                          \
        const float *last = row + (size < 320 ? size : 320) - 1;                                  \
        for (; last - row > 2 * W2V_LINE_FLOATS; row += 3 * W2V_LINE_FLOATS) {                    \
            fetch(row), fetch(row + W2V_LINE_FLOATS), fetch(row + 2 * W2V_LINE_FLOATS);           \
        }                                                                                         \
        for (; last - row > 3; row += W2V_LINE_FLOATS) fetch(row);                                \
        fetch(last);                                                                              \
    } while (0)

static inline void w2v_fetch_floats(const float *row, int64_t size, int only_to_read) {
    if (only_to_read) W2V_EACH_LINE(w2v_prefetch, row, size);
    else W2V_EACH_LINE(w2v_prefetch_to_write, row, size);
}

#endif
