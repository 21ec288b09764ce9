#include "kernel.h"

#ifdef W2V_X86
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,fma"))), apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,fma")
#endif

#define LANES 16
#define KERNEL w2v_avx512
#define KERNEL_NAME "avx512"
#include "tile.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
