# Counting the rows that a synchronous round will use, and the work that waits to be merged.
#
# Counts travel as "uses": an array with a line of (word or tag, shard, count) for each.

cdef struct Use:
    int32_t id
    int32_t shard
    int32_t count


cdef inline const Plan* plan_of(worker) except NULL:
    return &(<Worker?>worker).trainer.plan


def words_left(worker):
    """How many words of its job a worker has yet to train."""
    cdef const Plan* plan = plan_of(worker)
    return plan.stop - plan.at


cdef int64_t list_words(const Plan* plan, int64_t stop, uint32_t stride, Use* uses) noexcept nogil:
    cdef int64_t i, at = plan.at, count = 0
    while at < stop:
        # Not always the first of a stride, which could keep step with a text that repeats.
        i = at + ((random_at(stop, at) >> 32) * stride >> 32)
        if i < stop:
            uses[count] = Use(plan.words[i], 0, stride)
            count += 1
        at += stride
    return count


cdef int64_t list_tags(const Plan* plan, int64_t stop, Use* uses) noexcept nogil:
    """Without `uses`, only say how many there are."""
    cdef int64_t i, length, text = plan.text, count = 0
    while plan.tag_offsets != NULL and plan.at < stop and plan.offsets[text] < stop:
        length = min(stop, plan.offsets[text + 1]) - max(plan.at, plan.offsets[text])
        for i in range(plan.tag_offsets[text], plan.tag_offsets[text + 1]):
            if plan.tags[i] >= 0 and length > 0:
                if uses != NULL:
                    uses[count] = Use(<int32_t>plan.tags[i], 0, <int32_t>length)
                count += 1
        text += 1
    return count


cdef check_uses(const int32_t[:, ::1] uses, uint64_t ids, uint64_t shards):
    cdef Py_ssize_t i
    cdef bint fits = uses.shape[1] == 3
    for i in range(uses.shape[0] if fits else 0):
        fits &= (<uint64_t>uses[i, 0] < ids) & (<uint64_t>uses[i, 1] < shards)
    if not fits:
        raise ValueError("The uses do not fit the rows or the shards.")


@cython.final
cdef class Tally:
    """Counts words, or tags, in a time that does not depend on how many there are in all."""

    cdef int32_t[::1] counts  # all zero between calls
    cdef bint of_tags

    def __init__(self, int64_t size, bint of_tags):
        self.counts, self.of_tags = np.zeros(size, np.int32), of_tags

    def count(self, list workers not None, int64_t words, int32_t shard, uint32_t stride):
        """Return the uses in the next `words` of each of a shard's workers.

        One word in each `stride` stands for them all.
        """
        cdef int32_t* counts = &self.counts[0]
        cdef const Plan* plan
        cdef int64_t i, stop, room = 1, listed = 0, count = 0
        stride = max(1, stride)
        for worker in workers:
            plan = plan_of(worker)
            stop = plan.at + max(0, min(words, plan.stop - plan.at))
            room += list_tags(plan, stop, NULL) if self.of_tags else (stop - plan.at) // stride + 1
        result = np.empty((room, 3), np.int32)
        cdef int32_t[:, ::1] table = result
        cdef Use* uses = <Use*>&table[0, 0]
        for worker in workers:
            plan = plan_of(worker)
            stop = plan.at + max(0, min(words, plan.stop - plan.at))
            if self.of_tags:
                listed += list_tags(plan, stop, uses + listed)
            else:
                listed += list_words(plan, stop, stride, uses + listed)
        check_uses(table[:listed], self.counts.shape[0], 1)
        # In passes, so that no address to write to waits for a count that is out of cache.
        for i in range(listed):
            counts[uses[i].id] += uses[i].count
        for i in range(listed):
            uses[i].shard, uses[i].count, counts[uses[i].id] = shard, counts[uses[i].id], 0
        for i in range(listed):
            uses[count] = uses[i]
            count += uses[i].count != 0
        return result[:count]

    def strain(self, const int32_t[:, ::1] uses not None, const float[::1] tolerances not None):
        """The other shards' uses of a use's row, as a share of its tolerance, on average."""
        cdef int64_t i, word, total = 0
        cdef double strain = 0
        check_uses(uses, min(self.counts.shape[0], tolerances.shape[0]), INT64_MAX)
        with nogil:
            for i in range(uses.shape[0]):
                word = uses[i, 0]
                strain += <float>2 * uses[i, 2] * self.counts[word] / tolerances[word]
                self.counts[word] += uses[i, 2]
                total += uses[i, 2]
            for i in range(uses.shape[0]):
                self.counts[uses[i, 0]] = 0
        return strain / max(1, total)


cdef enum:  # the columns of a row's account, which share a cache line
    LIMIT
    STEADY
    MERGED_AT
    TOTAL
    SHARDS


@cython.final
cdef class Ledger:
    """The work that each shard has done on each row of a matrix since the row's last merge.

    A copy that has had a work of 1 is taken to have gone all the way to its optimum, and a
    counted use is `work`. Row i also gets `steady[i]` that is not counted, over all shards, for
    each tick of the clock. It is due at a total of `limits[i]`. With `bags`, which is (offsets,
    rows), a use of j is a use of each of `rows[offsets[j]:offsets[j + 1]]`.
    """

    cdef float[:, ::1] accounts
    cdef int64_t[::1] due
    cdef float[::1] weights
    cdef const int64_t[::1] offsets
    cdef const int32_t[::1] rows
    cdef int64_t count
    cdef float work, overshoot

    def __init__(self, limits, steady, int shards, float work, float overshoot, bags=None):
        accounts = np.zeros((len(limits), SHARDS + shards), np.float32)
        accounts[:, LIMIT], accounts[:, STEADY] = limits, steady
        self.accounts, self.work, self.overshoot = accounts, work, overshoot
        self.due = np.empty(len(limits), np.int64)
        self.weights = np.empty(len(limits), np.float32)
        self.offsets, self.rows = bags or (None, None)
        if not (shards > 0 and work > 0 and accounts[:, LIMIT].min() > 0) or bags and not (
            cuts_cleanly(self.offsets, self.rows.shape[0])
            and are_rows(self.rows, len(limits))
            and np.min(self.rows, initial=0) >= 0
        ):
            raise ValueError("A ledger needs positive limits, and bags of its own rows.")

    cdef inline void add(self, int64_t row, int64_t shard, float work) noexcept nogil:
        cdef float* account = &self.accounts[row, 0]
        cdef float before = account[TOTAL]
        account[SHARDS + shard] += work
        account[TOTAL] += work
        if account[TOTAL] >= account[LIMIT] > before:
            self.due[self.count] = row
            self.count += 1

    cdef inline float close(self, int64_t row, float clock) noexcept nogil:
        """Empty a row's account, and return the weight of its summed changes."""
        cdef float* account = &self.accounts[row, 0]
        cdef int64_t shard, shards = self.accounts.shape[1] - SHARDS
        cdef float way = 0, steady = account[STEADY] * (clock - account[MERGED_AT]) / shards
        for shard in range(shards):
            way += min(<float>1, account[SHARDS + shard] + steady)
            account[SHARDS + shard] = 0
        account[MERGED_AT], account[TOTAL] = clock, 0
        return self.overshoot / max(way, self.overshoot)

    def settle(
        self, const int32_t[:, ::1] uses not None, const int64_t[::1] watched not None, float clock
    ):
        """Enter a round's uses, and return the rows that are due after it, with their weights.

        Only `watched` rows can fall due by their steady work.
        """
        cdef int64_t i, j, row, count, size = self.accounts.shape[0]
        cdef bint bagged = self.offsets is not None
        cdef float* account
        cdef float work
        check_uses(
            uses, self.offsets.shape[0] - 1 if bagged else size, self.accounts.shape[1] - SHARDS
        )
        check_rows(watched, size)
        self.count = 0
        with nogil:
            for i in range(uses.shape[0]):
                row, work = uses[i, 0], max(0, uses[i, 2]) * self.work
                if bagged:
                    for j in range(self.offsets[row], self.offsets[row + 1]):
                        self.add(self.rows[j], uses[i, 1], work)
                else:
                    prefetch(&self.accounts[uses[min(i + 24, uses.shape[0] - 1), 0], 0])
                    self.add(row, uses[i, 1], work)
            count = self.count
            for i in range(count):
                self.weights[i] = self.close(self.due[i], clock)
            for i in range(watched.shape[0]):
                account = &self.accounts[watched[i], 0]
                work = account[TOTAL] + account[STEADY] * (clock - account[MERGED_AT])
                if work >= account[LIMIT]:
                    self.due[count], self.weights[count] = watched[i], self.close(watched[i], clock)
                    count += 1
        return np.array(self.due[:count]), np.array(self.weights[:count])

    def settle_all(self, float clock):
        """Return every row and its weight, and start again from a clock of 0."""
        cdef int64_t row
        with nogil:
            for row in range(self.accounts.shape[0]):
                self.weights[row] = self.close(row, clock)
                self.accounts[row, <int>MERGED_AT] = 0
        return np.arange(self.accounts.shape[0], dtype=np.int64), np.array(self.weights)
