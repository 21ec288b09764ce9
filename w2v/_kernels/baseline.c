/* Every 64-bit processor has SIMD registers of four floats: NEON on Arm, and SSE2 on x86. */
#include "kernel.h"

#ifdef W2V_VECTOR_TYPES
#define LANES 4
#define KERNEL w2v_baseline
#if defined(W2V_NEON)
#define KERNEL_NAME "neon"
#elif defined(W2V_X86)
#define KERNEL_NAME "sse2"
#else
#define KERNEL_NAME "vector"
#endif
#include "tile.h"
#endif
