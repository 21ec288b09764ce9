# The C kernels, and the choice between them.

cdef extern from "kernel.h" nogil:
    enum:
        TILE_INPUTS "W2V_TILE_INPUTS"
        TILE_OUTPUTS "W2V_TILE_OUTPUTS"
        BLOCK_OUTPUTS "W2V_BLOCK_OUTPUTS"
        PACED_ROWS "W2V_PACED_ROWS"
        UPCOMING "W2V_UPCOMING"
        LINE_FLOATS "W2V_LINE_FLOATS"

    ctypedef struct Upcoming "w2v_upcoming":
        const float* rows[UPCOMING]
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
        Upcoming upcoming

    ctypedef struct Copy "w2v_copy":
        float* now
        float* base
        int64_t size

    ctypedef struct Kernel "w2v_kernel":
        const char* name
        float (*update)(Tile*) noexcept nogil
        void (*gather)(const Copy*, float**, const float*, int64_t, float, Upcoming*) noexcept nogil
        void (*scatter)(
            const Copy*, float**, const float*, int64_t, float, Upcoming*
        ) noexcept nogil
        float (*overlap)(const Copy*, const float*) noexcept nogil
        float (*dot)(const float*, const float*, int64_t) noexcept nogil
        void (*subtract)(float*, const float*, const float*, int64_t) noexcept nogil
        void (*add_scaled)(float*, const float*, float, int64_t) noexcept nogil
        void (*project)(
            float*, const float*, const float*, const float*, int64_t, int64_t
        ) noexcept nogil
        double (*spin)(int64_t, float*) noexcept nogil
        void* scan

    const Kernel* usable_kernel "w2v_usable_kernel"(int index)
    void prefetch "w2v_prefetch"(const void* address)
    void fetch_floats "w2v_fetch_floats"(const float* row, int64_t size, bint only_to_read)


cdef const Kernel* kernel = usable_kernel(0)


def kernel_names():
    """The kernels that run on this machine, fastest first."""
    names = []
    while usable_kernel(len(names)) != NULL:
        names.append(usable_kernel(len(names)).name.decode())
    return names


def kernel_name():
    """The kernel in use."""
    return kernel.name.decode()


def scan_address():
    """Where the search function of the kernel in use is, for `vectors/_scan.pyx`."""
    return <size_t>kernel.scan


def use_kernel(name):
    """Switch the whole process to the named kernel."""
    global kernel
    names = kernel_names()
    if name not in names:
        raise ValueError(
            f"The kernel {name!r} does not run on this machine. "
            f"Unset W2V_ISA, or set it to one of: {', '.join(names)}."
        )
    kernel = usable_kernel(names.index(name))


def spin(int64_t rounds):
    """Do nothing but multiply-adds, and return how many floating-point operations that was."""
    cdef float sink = 0.5
    cdef double operations
    with nogil:
        operations = kernel.spin(rounds, &sink)
    return operations
