# Waiting for another thread without going to sleep.

cdef extern from * nogil:
    """
    #include <time.h>
    #ifdef _WIN32
    #include <intrin.h>
    __declspec(dllimport) int __stdcall SwitchToThread(void);
    #define w2v_yield SwitchToThread
    #define w2v_atomic_store(flag, value) ((void)_InterlockedExchange(flag, value))
    #define w2v_atomic_load(flag) _InterlockedCompareExchange(flag, 0, 0)
    #else
    #include <sched.h>
    #define w2v_yield sched_yield
    #define w2v_atomic_store(flag, value) __atomic_store_n(flag, value, __ATOMIC_SEQ_CST)
    #define w2v_atomic_load(flag) __atomic_load_n(flag, __ATOMIC_SEQ_CST)
    #endif

    static double w2v_seconds(void) {
        struct timespec now;
        timespec_get(&now, TIME_UTC);
        return (double)now.tv_sec + 1e-9 * now.tv_nsec;
    }
    """
    int w2v_yield() noexcept
    void w2v_atomic_store(long* flag, long value) noexcept
    long w2v_atomic_load(long* flag) noexcept
    double w2v_seconds() noexcept


@cython.final
cdef class SpinFlag:
    """An atomic flag that a thread can wait for while it keeps its core."""

    cdef long value

    def set(self):
        w2v_atomic_store(&self.value, 1)

    def clear(self):
        w2v_atomic_store(&self.value, 0)

    def spin_wait(self, double seconds):
        """Wait, without the GIL, until the flag is set or the time is up."""
        cdef double start = w2v_seconds()
        with nogil:
            while not w2v_atomic_load(&self.value) and 0 <= w2v_seconds() - start < seconds:
                w2v_yield()
