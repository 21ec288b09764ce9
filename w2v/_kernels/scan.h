/* The search kernel scores one query against many rows, and reads each row once. */
#include <math.h>

/* Memory is the limit, and a core reads it fastest as several streams at once. So the rows are cut
   into SCAN_STREAMS runs, and each step takes the next row of every run. The processor's own
   prefetching stops at the end of a page, so each run is fetched SCAN_AHEAD floats ahead. */
enum { SCAN_STREAMS = 4, SCAN_AHEAD = 128 };

INLINE vec square_root(vec v) {
#if LANES == 16
    return _mm512_sqrt_ps(v);
#elif LANES == 8
    return _mm256_sqrt_ps(v);
#elif LANES == 4
    return (vec){sqrtf(v[0]), sqrtf(v[1]), sqrtf(v[2]), sqrtf(v[3])};
#else
    return sqrtf(v);
#endif
}

/* Every row is summed in the same order, wherever it lies, so equal rows get equal scores. */
INLINE void sum_products(const float *matrix, int64_t size, const int64_t *chosen, int64_t count,
                         const float *query, float *dots, float *squares) {
    const int64_t run = (count + SCAN_STREAMS - 1) / SCAN_STREAMS, last = count - 1;
    const int64_t rows_ahead = 1 + SCAN_AHEAD / (size + 1);
    for (int64_t step = 0; step < run; step++) {
        const float *rows[SCAN_STREAMS], *ahead[SCAN_STREAMS];
        int64_t positions[SCAN_STREAMS];
        union { vec vectors[12]; float floats[12]; } sums;
        UNROLLED for (int k = 0; k < SCAN_STREAMS; k++) {
            const int64_t position = positions[k] = k * run + step < last ? k * run + step : last;
            const int64_t later = position + rows_ahead < last ? position + rows_ahead : last;
            rows[k] = matrix + size * (chosen ? chosen[position] : position);
            ahead[k] = chosen ? matrix + size * chosen[later] : rows[k] + SCAN_AHEAD;
            sums.vectors[k] = sums.vectors[SCAN_STREAMS + k] = splat(0);
        }
        EACH_VECTOR(size, {
            const vec query_part = load(query + at, lanes);
            UNROLLED for (int k = 0; k < SCAN_STREAMS; k++) {
                const vec row = in_register(load(rows[k] + at, lanes));
                if (LANES > 1) w2v_prefetch(ahead[k] + at);
                sums.vectors[k] += row * query_part;
                sums.vectors[SCAN_STREAMS + k] += row * row;
            }
        });
        total_each(sums.vectors, 2 * SCAN_STREAMS);
        UNROLLED for (int k = 0; k < SCAN_STREAMS; k++) {
            dots[positions[k]] = sums.floats[k];
            squares[positions[k]] = sums.floats[SCAN_STREAMS + k];
        }
    }
}

static void scan(const float *matrix, int64_t size, const int64_t *chosen, int64_t count,
                 const float *query, float *cosines, float *norms) {
    if (chosen) sum_products(matrix, size, chosen, count, query, cosines, norms);
    else sum_products(matrix, size, NULL, count, query, cosines, norms);
    EACH_VECTOR(count, {
        const vec norm = square_root(load(norms + at, lanes));
        store(norms + at, norm, lanes);
        const vec is_not_zero = smaller(splat(1), norm * 1e30f); /* A zero row's cosine is 0. */
        const vec cosine = load(cosines + at, lanes) / larger(splat(1e-30f), norm);
        store(cosines + at, is_not_zero * cosine, lanes);
    });
}
