"""node2vec's random walks (Grover and Leskovec 2016), drawn exactly by rejection sampling.

A step proposes a neighbour by weight alone, and accepts it with a chance in proportion to its
bias, as in KnightKing (Yang et al. 2019). No table is needed for each pair of edges. The bias is
1 / p for the previous node, 1 for a neighbour of the previous node, and 1 / q for any other node.

Many walks step together, so that their waits for memory overlap. Each walk has its own random
numbers, and so does not depend on the others.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from w2v._vocab._intrinsics cimport prefetch, scramble

import numpy as np

include "../../_core/draws.pxi"


cdef enum:
    TOGETHER = 128  # This many walks step together.


# A span is a run of the sorted neighbours of one node.
cdef struct Span:
    const int32_t* first
    int64_t count


cdef struct Walk:
    int32_t* nodes
    const int32_t* types  # Step i must reach a node of type `types[i]`.
    uint64_t key
    uint64_t draws
    int64_t row  # This row of the graph holds the candidates for the next step.
    int64_t edge  # This edge was proposed.
    uint32_t side  # This random number decides between the proposed edge and its alias.
    int32_t next  # This node was proposed.
    double height  # The proposal is accepted if its bias is above this random number.
    Span search  # The proposed node is searched for in this span.
    uint64_t bit  # If this bit of the Bloom filter is clear, the search would fail.


cdef inline uint64_t draw(Walk* walk) noexcept nogil:
    walk.draws += 1
    return random_at(walk.key, walk.draws)


cdef inline double uniform(Walk* walk) noexcept nogil:
    return <int64_t>(draw(walk) >> 11) * (1.0 / 9007199254740992.0)


cdef inline void halve(Span* span, int32_t node) noexcept nogil:
    """Take one step of a binary search, without a branch. A span of one stays as it is."""
    cdef int64_t half = span.count >> 1
    span.first += half & -<int64_t>(span.first[half] <= node)
    span.count -= half


cdef inline uint64_t filter_bit(uint64_t first, uint64_t count, uint64_t node) noexcept nogil:
    return 8 * first + ((scramble(node) >> 35) * count >> 26)


def edge_filter(const int64_t[::1] starts not None, const int32_t[::1] targets not None):
    """Return a Bloom filter for each row, a byte an edge, which spares most searches of it."""
    check_rows(starts, targets.shape[0])
    result = np.zeros(targets.shape[0] + 1, np.uint8)
    cdef uint8_t[::1] bits = result
    cdef int64_t row, edge, bit
    with nogil:
        for row in range(starts.shape[0] - 1):
            for edge in range(starts[row], starts[row + 1]):
                bit = filter_bit(starts[row], starts[row + 1] - starts[row], targets[edge])
                bits[bit >> 3] |= 1 << (bit & 7)
    return result


cdef check_rows(const int64_t[::1] starts, int64_t edges):
    if starts[0] != 0 or starts[starts.shape[0] - 1] != edges or np.diff(starts).min() < 0:
        raise ValueError("The rows do not fit the edges.")


def weight_tables(const int64_t[::1] starts not None, const double[::1] weights not None):
    """Return the weights relative to their row's greatest, each row's sum, and alias tables."""
    check_rows(starts, weights.shape[0])
    arrays = (
        np.empty(weights.shape[0], np.float32),
        np.zeros(starts.shape[0] - 1),
        np.empty(weights.shape[0], np.uint64),
    )
    cdef float[::1] relative = arrays[0]
    cdef double[::1] sums = arrays[1], mass = np.empty(np.diff(starts).max())
    cdef uint64_t[::1] aliases = arrays[2]
    cdef int64_t row, first, count, i
    cdef double greatest
    with nogil:
        for row in range(sums.shape[0]):
            first, count, greatest = starts[row], starts[row + 1] - starts[row], 0
            for i in range(first, first + count):
                greatest = max(greatest, weights[i])
            for i in range(first, first + count):
                relative[i] = <float>(weights[i] / greatest)
                sums[row] += relative[i]
            for i in range(count):
                mass[i] = relative[first + i] * (count / sums[row])
            fill_aliases(<Alias*>&aliases[first], mass[:count])
    return arrays


@cython.final
cdef class Walker:
    """Walks a `Graph`, from any number of threads at once.

    Row i of `paths` holds the type of each node of a walk that follows metapath i.
    """

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] targets
    cdef const uint8_t[::1] filter
    cdef const int32_t[:, ::1] paths
    cdef const float[::1] weights
    cdef const double[::1] sums
    cdef const uint64_t[::1] aliases
    cdef int64_t nodes, types
    cdef bint weighted, biased
    # These are the biases 1 / p, 1 and 1 / q, scaled so that the greater of `near` and `far` is 1.
    cdef double back, near, far

    def __init__(self, graph, const int32_t[:, ::1] paths not None, double p, double q):
        self.starts, self.targets, self.filter = graph.starts, graph.targets, graph.edge_filter
        self.paths = paths
        self.nodes, self.types = len(graph.names), len(graph.types)
        self.weighted, self.biased = graph.weight_tables is not None, p != 1 or q != 1
        if self.weighted:
            self.weights, self.sums, self.aliases = graph.weight_tables
        if self.starts.shape[0] != self.nodes * self.types + 1 or np.max(paths) >= self.types:
            raise ValueError("The graph does not fit its nodes and their types.")
        self.near = min(1.0, q)
        self.back, self.far = self.near / p, self.near / q

    def walk(self, const int64_t[::1] origins not None, uint64_t key, int64_t first):
        """Return the nodes of a walk from each origin, end to end, and the offsets of the walks.

        An origin is `metapath * nodes + node`. `first` numbers the first walk within its epoch.
        """
        cdef int64_t count = origins.shape[0], length = self.paths.shape[1]
        cdef int64_t group, i, j, at, alive, step
        if count and (np.min(origins) < 0 or np.max(origins) >= self.nodes * self.paths.shape[0]):
            raise ValueError("A walk starts outside the graph.")
        arrays = np.full(count * length, -1, np.int32), np.zeros(count + 1, np.int64)
        cdef int32_t[::1] nodes = arrays[0]
        cdef int64_t[::1] offsets = arrays[1]
        cdef Walk walks[TOGETHER]
        with nogil:
            for group in range((count + TOGETHER - 1) // TOGETHER):
                at = group * TOGETHER
                alive = min(<int64_t>TOGETHER, count - at)
                for i in range(alive):
                    walks[i].nodes = &nodes[(at + i) * length]
                    walks[i].nodes[0] = <int32_t>(origins[at + i] % self.nodes)
                    walks[i].types = &self.paths[origins[at + i] // self.nodes, 0]
                    walks[i].key, walks[i].draws = random_at(key, first + at + i), 0
                for step in range(1, length):
                    alive = self.advance(walks, alive, step)
            at = 0
            for i in range(count):  # Close the gaps that dead ends left.
                for j in range(i * length, (i + 1) * length):
                    if nodes[j] < 0:
                        break
                    nodes[at] = nodes[j]
                    at += 1
                offsets[i + 1] = at
        return arrays[0][: offsets[count]], arrays[1]

    cdef inline Span neighbours(self, int64_t row) noexcept nogil:
        return Span(&self.targets[self.starts[row]], self.starts[row + 1] - self.starts[row])

    cdef inline Span last_neighbours(self, const Walk* walk, int64_t step) noexcept nogil:
        """Return the previous node's neighbours of the type that this step must reach."""
        return self.neighbours(walk.nodes[step - 2] * self.types + walk.types[step])

    cdef int64_t advance(self, Walk* walks, int64_t count, int64_t step) noexcept nogil:
        """Take a step on each walk. Drop the walks at a dead end, and return how many remain."""
        cdef Walk* waiting[TOGETHER]
        cdef int64_t i = 0, left, tries = 0
        while i < count:
            walks[i].row = walks[i].nodes[step - 1] * self.types + walks[i].types[step]
            if self.neighbours(walks[i].row).count:
                waiting[i] = &walks[i]
                i += 1
            else:
                count -= 1
                walks[i] = walks[count]
        left = count
        while left:
            self.propose(waiting, left)
            if step == 1 or not self.biased:
                for i in range(left):
                    self.take(waiting[i], step, True)
                break
            tries += 1
            left = self.judge(waiting, left, step, tries)
        return count

    cdef inline void take(self, Walk* walk, int64_t step, bint accepted) noexcept nogil:
        """Record the proposed node as this step if it was accepted, and otherwise record -1."""
        walk.nodes[step] = walk.next | (<int32_t>accepted - 1)
        prefetch(&self.starts[walk.next * self.types])

    cdef void propose(self, Walk** walks, int64_t count) noexcept nogil:
        """Set each walk's `next` by weight alone."""
        cdef uint64_t random, degree, product
        cdef Alias alias
        cdef Walk* walk
        for walk in walks[:count]:
            random, degree = draw(walk), self.neighbours(walk.row).count
            product = (random >> 32) * degree + (<uint32_t>random * degree >> 32)
            walk.edge, walk.side = self.starts[walk.row] + (product >> 32), <uint32_t>product
            prefetch(&self.targets[walk.edge])
            if self.weighted:
                prefetch(&self.aliases[walk.edge])
        if self.weighted:
            for walk in walks[:count]:
                alias = (<const Alias*>&self.aliases[walk.edge])[0]
                if walk.side >= alias.threshold:
                    walk.edge = self.starts[walk.row] + alias.other
        for walk in walks[:count]:
            walk.next = self.targets[walk.edge]

    cdef int64_t judge(
        self, Walk** walks, int64_t count, int64_t step, int64_t tries
    ) noexcept nogil:
        """Accept or reject each proposal. Move the rejected to the front, and count them."""
        cdef Walk* unsure[TOGETHER]
        cdef Walk* walk
        cdef int64_t searches = 0, longest = 0, left = 0
        cdef double excess = self.back - 1, lowest = min(self.near, self.far)
        cdef bint turns, found
        for walk in walks[:count]:
            walk.height, walk.search = uniform(walk), self.last_neighbours(walk, step)
            walk.bit = filter_bit(
                walk.search.first - &self.targets[0], walk.search.count, walk.next
            )
            prefetch(&self.filter[walk.bit >> 3])
        # Chance decides most of what follows, so branches would be mispredicted.
        for walk in walks[:count]:
            # A bias above 1 for going back is sampled as an extra area, at heights from 1 up.
            if excess > 0:
                walk.height *= 1 + excess / (
                    self.sums[walk.row] if self.weighted else self.neighbours(walk.row).count
                )
            unsure[searches], turns = walk, walk.next == walk.nodes[step - 2]
            if walk.height >= 1:
                walk.next, walk.search = walk.nodes[step - 2], self.neighbours(walk.row)
                searches += 1
                continue
            self.take(walk, step, walk.height < (self.back if turns else self.far))
            searches += (self.filter[walk.bit >> 3] >> (walk.bit & 7)) & (
                (walk.height >= lowest) & (walk.search.count > 0) & (not turns)
            )
        for walk in unsure[:searches]:
            longest = max(longest, walk.search.count)
        while longest > 1:
            longest -= longest >> 1
            for walk in unsure[:searches]:
                halve(&walk.search, walk.next)
        for walk in unsure[:searches]:
            found = walk.search.first[0] == walk.next
            if walk.height < 1:
                self.take(walk, step, walk.height < (self.near if found else self.far))
                continue
            if found and self.weighted:  # The extra area was sized for the row's heaviest edge.
                found = uniform(walk) < self.weights[walk.search.first - &self.targets[0]]
            self.take(walk, step, found)
        for walk in walks[:count]:
            # An extreme p or q rejects nearly every proposal, and then a scan is faster.
            if tries > 4 and walk.nodes[step] < 0:
                if tries > 4 + self.neighbours(walk.row).count:
                    self.scan(walk, step)
                elif self.far < self.near and tries > 4 * self.last_neighbours(walk, step).count:
                    self.scan_last(walk, step)
            walks[left] = walk
            left += walk.nodes[step] < 0
        return left

    cdef inline double weight_to(self, int64_t row, int32_t node) noexcept nogil:
        cdef Span span = self.neighbours(row)
        while span.count > 1:
            halve(&span, node)
        if span.first[0] != node:
            return 0
        return self.weights[span.first - &self.targets[0]] if self.weighted else 1

    cdef void scan_last(self, Walk* walk, int64_t step) noexcept nogil:
        """Step from a node of high degree by weighing only the previous node's few neighbours.

        Every edge has at least the bias `far`, and one proposal stands for all of that. Edges to
        the previous node's neighbours add `near - far`. The edge back is weighed separately, so a
        proposal of that edge is rejected.
        """
        cdef int32_t node, last = walk.nodes[step - 2]
        cdef Span span = self.last_neighbours(walk, step)
        cdef double weight = self.back * self.weight_to(walk.row, last), total = weight
        total += self.far * (
            self.sums[walk.row] if self.weighted else self.neighbours(walk.row).count
        )
        self.propose(&walk, 1)
        if uniform(walk) * total < weight:
            walk.next = last
        elif walk.next == last:
            walk.next = -1
        for node in span.first[:span.count]:
            weight = (self.near - self.far) * self.weight_to(walk.row, node) * (node != last)
            total += weight
            if uniform(walk) * total < weight:
                walk.next = node
        if walk.next >= 0:
            self.take(walk, step, True)

    cdef void scan(self, Walk* walk, int64_t step) noexcept nogil:
        """Take the step by weighing every neighbour, as the definition has it."""
        cdef double weight, total = 0
        cdef int64_t edge
        cdef int32_t node
        cdef Span span
        for edge in range(self.starts[walk.row], self.starts[walk.row + 1]):
            node, span = self.targets[edge], self.last_neighbours(walk, step)
            while span.count > 1:
                halve(&span, node)
            if node == walk.nodes[step - 2]:
                weight = self.back
            else:
                weight = self.near if span.count and span.first[0] == node else self.far
            weight *= self.weights[edge] if self.weighted else 1
            total += weight
            if uniform(walk) * total < weight:
                walk.next = node
        self.take(walk, step, True)
