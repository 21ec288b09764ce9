# The C kernels, which _kernels/kernel.h documents, and the choice between them.

cdef extern from "kernel.h" nogil:
    enum:
        TILE_INPUTS "W2V_TILE_INPUTS"
        TILE_OUTPUTS "W2V_TILE_OUTPUTS"
        BLOCK_OUTPUTS "W2V_BLOCK_OUTPUTS"
        PREFETCHED_PER_LOOP "W2V_PREFETCHED_PER_LOOP"
        PREFETCH_CAPACITY "W2V_PREFETCH_CAPACITY"
        LINE_FLOATS "W2V_LINE_FLOATS"

    ctypedef struct PrefetchQueue "w2v_prefetch_queue":
        const float* rows[PREFETCH_CAPACITY]
        uint32_t added
        uint32_t taken

    ctypedef struct Tile "w2v_tile":
        float** inputs
        float** outputs
        float** targets
        int input_count
        int output_count
        uint32_t labels
        float rate
        int64_t size
        bint frozen_outputs
        bint exact_loss
        PrefetchQueue queue

    ctypedef struct Copy "w2v_copy":
        float* current
        float* base
        int64_t size

    ctypedef struct Kernel "w2v_kernel":
        const char* name
        float (*update)(Tile*) noexcept nogil
        void (*gather)(
            const Copy*, float**, const float*, int64_t, float, PrefetchQueue*
        ) noexcept nogil
        void (*scatter)(
            const Copy*, float**, const float*, int64_t, float, PrefetchQueue*
        ) noexcept nogil
        float (*overlap)(const Copy*, const float*) noexcept nogil
        float (*dot)(const float*, const float*, int64_t) noexcept nogil
        void (*subtract)(float*, const float*, const float*, int64_t) noexcept nogil
        void (*add_scaled)(float*, const float*, float, int64_t) noexcept nogil
        void (*project)(
            float*, const float*, const float*, const float*, int64_t, int64_t
        ) noexcept nogil
        double (*multiply_adds)(int64_t, float*) noexcept nogil
        void* scan

    const Kernel* usable_kernel "w2v_usable_kernel"(int index)
    void prefetch "w2v_prefetch"(const void* address)
    void prefetch_floats "w2v_prefetch_floats"(const float* row, int64_t size, bint read_only)


# The choice is a Python object, so that threads may read and replace it without the GIL. Workers
# and matrix views read it once, when they are made, so it never changes under running code.
_kernel_address = <uintptr_t>usable_kernel(0)


cdef const Kernel* chosen_kernel() except NULL:
    return <const Kernel*><uintptr_t>_kernel_address


def kernel_names():
    """Return the names of the kernels that run on this machine, fastest first."""
    names = []
    while usable_kernel(len(names)) != NULL:
        names.append(usable_kernel(len(names)).name.decode())
    return names


def kernel_name():
    """Return the name of the chosen kernel."""
    return chosen_kernel().name.decode()


def scan_address():
    """Return the address of the chosen kernel's search function, for `vectors/_scan.pyx`."""
    return <size_t>chosen_kernel().scan


def use_kernel(name):
    """Choose the kernel for the workers and searches that are created from now on."""
    global _kernel_address
    names = kernel_names()
    if name not in names:
        raise ValueError(
            f"The kernel {name!r} does not run on this machine. "
            f"Unset W2V_ISA, or set it to one of: {', '.join(names)}."
        )
    _kernel_address = <uintptr_t>usable_kernel(names.index(name))


def multiply_adds(int64_t repeats):
    """Run only multiply-adds, to measure the peak speed, and return the number of operations."""
    cdef const Kernel* kernel = chosen_kernel()
    cdef float sink = 0.5
    cdef double operations
    with nogil:
        operations = kernel.multiply_adds(repeats, &sink)
    return operations
