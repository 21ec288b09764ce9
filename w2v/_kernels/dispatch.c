#include <stddef.h>

#include "kernel.h"

extern const w2v_kernel w2v_avx512, w2v_avx2, w2v_baseline, w2v_portable;

#ifdef W2V_X86
#include <cpuid.h>

/* The processor must have the instructions, and the operating system must save their registers. */
static int supports(unsigned features, unsigned registers) {
    const unsigned needed = bit_OSXSAVE | bit_AVX | bit_FMA;
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & needed) != needed) return 0;
    __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    if ((a & registers) != registers) return 0;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & features) == features;
}
#endif

const w2v_kernel *w2v_usable_kernel(int index) {
    const w2v_kernel *usable[4];
    int count = 0;
#ifdef W2V_X86
    if (supports(bit_AVX2 | bit_AVX512F | bit_AVX512DQ | bit_AVX512VL, 0xe6))
        usable[count++] = &w2v_avx512;
    if (supports(bit_AVX2, 0x06)) usable[count++] = &w2v_avx2;
#endif
#ifdef W2V_VECTOR_TYPES
    usable[count++] = &w2v_baseline;
#endif
    usable[count++] = &w2v_portable;
    return index < count ? usable[index] : NULL;
}
