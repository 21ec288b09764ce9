# Scratch memory that belongs to one worker.

@cython.final
cdef class Buffer:
    """A block that grows on demand and shares no cache line with any other."""

    cdef void* block
    cdef size_t capacity

    cdef void* reserve(self, size_t size) except NULL nogil:
        # What the block held is lost when it grows.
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
