# Waiting for another thread without giving up the core.

cdef extern from *:
    """
    #include <time.h>
    #ifdef _WIN32
    __declspec(dllimport) int __stdcall SwitchToThread(void);
    #define w2v_yield SwitchToThread
    #else
    #include <sched.h>
    #define w2v_yield sched_yield
    #endif

    static double w2v_seconds(void) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        return (double)now.tv_sec + 1e-9 * now.tv_nsec;
    }
    """
    int w2v_yield() noexcept nogil
    double w2v_seconds() noexcept nogil


def linger(const int64_t[::1] flag not None, double seconds):
    """Stay awake, without the GIL, until `flag[0]` is set or the time is up."""
    cdef const volatile int64_t* current = &flag[0]
    cdef double start = w2v_seconds()
    with nogil:
        while current[0] == 0 and 0 <= w2v_seconds() - start < seconds:
            w2v_yield()
