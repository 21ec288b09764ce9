/* This kernel is plain C, for compilers without vector types, such as MSVC. */
#include "kernel.h"

#define LANES 1
#define KERNEL w2v_portable
#define KERNEL_NAME "portable"
#include "tile.h"
