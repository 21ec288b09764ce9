# Scratch memory that belongs to one worker.

@cython.final
cdef class Buffer:
    """A block that grows on demand and shares no cache line with any other."""

    cdef void* block
    cdef size_t capacity

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Return room for `size` bytes. The old contents are lost if the block has to grow."""
        if self.block == NULL or size > self.capacity:
            free(self.block)
            self.capacity = size + size // 8
            self.block = malloc(self.capacity + 256)
            if self.block == NULL:
                with gil:
                    raise MemoryError(f"A worker could not get {size:,} bytes of scratch memory.")
        return <void*>((<uintptr_t>self.block + 127) & ~<uintptr_t>127)

    def __dealloc__(self):
        free(self.block)


cdef inline int64_t whole_lines(int64_t floats) noexcept nogil:
    """Round a number of floats up to whole cache lines."""
    return floats + (-floats & (LINE_FLOATS - 1))
