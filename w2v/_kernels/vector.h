/* A `vec` holds LANES floats. This file has the operations that differ between instruction sets. */
#include <string.h>

#ifdef W2V_VECTOR_TYPES
#define INLINE static inline __attribute__((always_inline))
#define NOINLINE static __attribute__((noinline))
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define INLINE static __forceinline
#define NOINLINE static
#define UNROLLED
#endif

#if LANES > 1
typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));
typedef uint32_t uvec __attribute__((vector_size(4 * LANES)));
typedef float unaligned_vec __attribute__((vector_size(4 * LANES), aligned(4)));
INLINE ivec bits_of(vec v) { return (ivec)v; }
INLINE vec floats_of(ivec v) { return (vec)v; }
#else
typedef float vec, unaligned_vec;
typedef int32_t ivec;
typedef uint32_t uvec;
INLINE ivec bits_of(vec v) { ivec bits; memcpy(&bits, &v, 4); return bits; }
INLINE vec floats_of(ivec v) { vec floats; memcpy(&floats, &v, 4); return floats; }
#endif

INLINE vec splat(float value) { return value - (vec){0}; }
INLINE ivec shift_left(ivec v, int by) { return (ivec)((uvec)v << by); }
INLINE ivec load_ints(const int32_t *from) { ivec v; memcpy(&v, from, sizeof v); return v; }

/* `larger` and `smaller` return b if it is NaN, so that divergence shows in the loss. */
#if LANES == 16
INLINE vec larger(vec a, vec b) { return _mm512_max_ps(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm512_min_ps(a, b); }
#elif LANES == 8
INLINE vec larger(vec a, vec b) { return _mm256_max_ps(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm256_min_ps(a, b); }
#elif LANES == 4
INLINE vec choose(ivec mask, vec yes, vec no) {
    return floats_of((mask & bits_of(yes)) | (~mask & bits_of(no)));
}
INLINE vec larger(vec a, vec b) { return choose(a > b, a, b); }
INLINE vec smaller(vec a, vec b) { return choose(a < b, a, b); }
#else
INLINE vec larger(vec a, vec b) { return a > b ? a : b; }
INLINE vec smaller(vec a, vec b) { return a < b ? a : b; }
#endif

/* Stop the compiler from loading a value again for each use, which saturates the load ports. */
INLINE vec in_register(vec v) {
#if LANES >= 8
    __asm__("" : "+v"(v));
#endif
    return v;
}

/* load and store touch `count` floats: LANES, or fewer at the end of a row. */
#if LANES == 16
INLINE vec load_part(const float *from, int count) {
    if (__builtin_constant_p(count) && count == 4)
        return _mm512_zextps128_ps512(_mm_loadu_ps(from));
    return _mm512_maskz_loadu_ps((__mmask16)((1u << count) - 1), from);
}
INLINE void store_part(float *to, vec v, int count) {
    if (__builtin_constant_p(count) && count == 4) _mm_storeu_ps(to, _mm512_castps512_ps128(v));
    else _mm512_mask_storeu_ps(to, (__mmask16)((1u << count) - 1), v);
}
#elif LANES == 8
INLINE vec load_part(const float *from, int count) {
    if (__builtin_constant_p(count) && count == 4)
        return _mm256_zextps128_ps256(_mm_loadu_ps(from));
    return _mm256_maskload_ps(from, (__m256i)((ivec){0, 1, 2, 3, 4, 5, 6, 7} < count));
}
/* This stores in pieces, because a masked store takes some twenty cycles on AMD processors. */
INLINE void store_part(float *to, vec v, int count) {
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) { _mm_storeu_ps(to, rest); rest = _mm256_extractf128_ps(v, 1); to += 4; }
    if (count & 2) { memcpy(to, &rest, 8); rest = _mm_movehl_ps(rest, rest); to += 2; }
    if (count & 1) _mm_store_ss(to, rest);
}
#elif LANES == 4
INLINE vec load_part(const float *from, int count) {
    return (vec){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}
INLINE void store_part(float *to, vec v, int count) {
    to[0] = v[0];
    if (count > 1) to[1] = v[1];
    if (count > 2) to[2] = v[2];
}
#else
INLINE vec load_part(const float *from, int count) { return *from; }
INLINE void store_part(float *to, vec v, int count) { *to = v; }
#endif

INLINE vec load(const float *from, int count) {
    return count == LANES ? *(const unaligned_vec *)from : load_part(from, count);
}
INLINE void store(float *to, vec v, int count) {
    if (count == LANES) *(unaligned_vec *)to = v;
    else store_part(to, v, count);
}

/* Run the statements for each vector of a row, with `at` its offset and `lanes` its length.
   A rest of four floats gets an SSE register, which is cheaper than a masked access. */
#define EACH_VECTOR(size, ...)                                                                    \
    do {                                                                                          \
        const int rest = (int)((size) & (LANES - 1));                                             \
        const int64_t whole = (size) - rest;                                                      \
        for (int64_t at = 0; at < whole; at += LANES) { const int lanes = LANES; __VA_ARGS__ }    \
        const int64_t at = whole;                                                                 \
        if (LANES >= 8 && rest == 4) { const int lanes = 4; __VA_ARGS__ }                         \
        else if (rest) { const int lanes = rest; __VA_ARGS__ }                                    \
    } while (0)

/* Run the statements for each block of up to `most` of `count` rows. A block starts at row
   `first`. Its length `n` is a constant, so that the compiler can keep the rows in registers. */
#define EACH_BLOCK(count, most, ...)                                                              \
    for (int64_t first = 0; first < (count); first += most)                                       \
        switch ((count) - first < most ? (count) - first : most) { CASES_TO_##most(__VA_ARGS__) }
#define CASE(value, ...) case value: { const int n = value; __VA_ARGS__; break; }
#define CASES_TO_6(...)                                                                           \
    CASE(1, __VA_ARGS__) CASE(2, __VA_ARGS__) CASE(3, __VA_ARGS__)                                \
    CASE(4, __VA_ARGS__) CASE(5, __VA_ARGS__) CASE(6, __VA_ARGS__)
#define CASES_TO_10(...)                                                                          \
    CASES_TO_6(__VA_ARGS__)                                                                       \
    CASE(7, __VA_ARGS__) CASE(8, __VA_ARGS__) CASE(9, __VA_ARGS__) CASE(10, __VA_ARGS__)

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (ivec){__VA_ARGS__})
#endif

/* Each fold halves the partial sums of a and of b and packs them into one vector: first the
   neighbours inside every group of four lanes, where shuffles are cheap, then the groups. */
#define NEIGHBOURS(n) n, n + 2, LANES + n, LANES + n + 2
#define GROUP(n) 4 * n, 4 * n + 1, 4 * n + 2, 4 * n + 3
#if LANES == 16
INLINE vec fold_neighbours(vec a, vec b) {
    return SHUFFLE(a, b, NEIGHBOURS(0), NEIGHBOURS(4), NEIGHBOURS(8), NEIGHBOURS(12)) +
           SHUFFLE(a, b, NEIGHBOURS(1), NEIGHBOURS(5), NEIGHBOURS(9), NEIGHBOURS(13));
}
INLINE vec fold_groups(vec a, vec b) {
    return SHUFFLE(a, b, GROUP(0), GROUP(2), GROUP(4), GROUP(6)) +
           SHUFFLE(a, b, GROUP(1), GROUP(3), GROUP(5), GROUP(7));
}
#elif LANES == 8
INLINE vec fold_neighbours(vec a, vec b) {
    return SHUFFLE(a, b, NEIGHBOURS(0), NEIGHBOURS(4)) +
           SHUFFLE(a, b, NEIGHBOURS(1), NEIGHBOURS(5));
}
INLINE vec fold_groups(vec a, vec b) {
    return SHUFFLE(a, b, GROUP(0), GROUP(2)) + SHUFFLE(a, b, GROUP(1), GROUP(3));
}
#elif LANES == 4
INLINE vec fold_neighbours(vec a, vec b) {
    return SHUFFLE(a, b, NEIGHBOURS(0)) + SHUFFLE(a, b, NEIGHBOURS(1));
}
#endif

#define FOLD_PAIRS(fold, v, count)                                                                \
    UNROLLED for (int k = 0; k < 6; k++)                                                          \
        if (2 * k < count) v[k] = fold(v[2 * k], v[2 * k + 1 < count ? 2 * k + 1 : 2 * k]);       \
    count = (count + 1) / 2

/* Leave the total of v[k] in float k of the array v, for up to 12 vectors. */
INLINE void total_each(vec *v, int count) {
#if LANES >= 4
    FOLD_PAIRS(fold_neighbours, v, count);
    FOLD_PAIRS(fold_neighbours, v, count);
#endif
#if LANES >= 8
    FOLD_PAIRS(fold_groups, v, count);
#endif
#if LANES >= 16
    FOLD_PAIRS(fold_groups, v, count);
#endif
}

INLINE float total(vec v) {
    vec sums[12] = {v};
    float first;
    total_each(sums, 1);
    memcpy(&first, sums, sizeof first);
    return first;
}
