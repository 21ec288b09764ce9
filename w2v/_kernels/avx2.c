#include "kernel.h"

#ifdef W2V_X86
#include <immintrin.h>
#include <string.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#define LANES 8
#define KERNEL w2v_avx2
#define KERNEL_NAME "avx2"
#include "tile.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
