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

enum { W2V_TILE_INPUTS = 10, W2V_TILE_OUTPUTS = 24, W2V_TILE_UPCOMING = 8, W2V_LINE_FLOATS = 16 };

typedef struct {
    const float *row;
    int64_t size;
} w2v_span;

/* Every input row predicts every output row. Rows may repeat, and need no alignment. */
typedef struct {
    float *const *inputs;
    float *const *outputs;
    int input_count, output_count;
    uint32_t labels; /* bit j is the right answer for output j */
    float rate;
    int64_t size;
    int frozen_outputs;
    int exact_loss;
    /* If a lone input is a mixture, `share` times its change goes to each of these rows instead. */
    float *const *sources;
    int64_t source_count;
    float share;
    float *scratch; /* room for one row */
    /* Rows to prefetch once the scores are known. Sooner, they would delay this tile's own rows. */
    int upcoming_count;
    w2v_span upcoming[W2V_TILE_UPCOMING];
} w2v_tile;

typedef struct {
    const char *name;
    /* One logistic gradient step on both sides, in place. Returns the summed loss, or without
       exact_loss only its hinge part, which is enough to notice divergence. */
    float (*update)(const w2v_tile *tile);
    /* mixed = scale * sum(rows) */
    void (*mix)(float *mixed, float *const *rows, int64_t count, float scale, int64_t size);
    /* row += scale * (after - before) */
    void (*add_change)(float *row, const float *after, const float *before, float scale,
                       int64_t size);
    /* shared += weight * (local - base), and local = base = shared */
    void (*merge)(float *shared, float *local, float *base, float weight, int64_t size);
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
