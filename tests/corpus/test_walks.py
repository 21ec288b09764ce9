"""The walks, against their definition."""

import pickle
from collections import Counter, defaultdict
from itertools import cycle, pairwise

import numpy as np
import pytest
from scipy.stats import chi2

from w2v import Walks
from w2v.corpus._corpus import Length, ReadOptions
from w2v.corpus._open import open_corpus

pytestmark = pytest.mark.filterwarnings("error")


def random_edges(weighted, nodes=9):
    """With a hub, a loop, repeats and one-way edges."""
    random = np.random.default_rng(3)
    pairs = [*random.integers(nodes, size=(22, 2)).tolist(), [4, 4]]
    pairs += [[0, node] for node in range(1, nodes)]
    return [(a, b, float(random.lognormal())) if weighted else (a, b) for a, b in pairs]


def adjacency(edges, directed):
    links = defaultdict(Counter)
    for a, b, *weight in edges:
        for source, target in {(a, b)} if directed else {(a, b), (b, a)}:
            links[source][target] = links[source][target] + weight[0] if weight else 1
    return links


def chance_of_fit(walks, links, p, q, allowed=lambda step, node: True, period=1):
    """The p-value of a chi-squared test of every transition, first steps included."""
    seen = defaultdict(Counter)
    for walk in walks:
        for step, (t, v, x) in enumerate(zip([None, *walk], walk, walk[1:], strict=False), 1):
            seen[t, v, step % period][x] += 1
    statistic = freedom = 0
    for (t, v, step), counts in seen.items():
        odds = {
            x: weight * (1 if t is None else 1 / p if x == t else 1 if x in links[t] else 1 / q)
            for x, weight in links[v].items()
            if allowed(step, x)
        }
        assert counts.keys() <= odds.keys()
        expected = np.array(list(odds.values())) * counts.total() / sum(odds.values())
        found, rare = np.array([counts[x] for x in odds]), expected < 5
        assert found[rare].sum() <= 3 * expected[rare].sum() + 6
        statistic += ((found - expected) ** 2 / expected)[~rare].sum()
        freedom += max((~rare).sum() - 1, 0)
    assert freedom > 10
    return chi2.sf(statistic, freedom)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("p", "q"), [(1, 1), (0.25, 0.25), (0.2, 3), (4, 0.5), (0.1, 0.5), (1e3, 1e3), (1e-4, 1)]
)
def test_transitions_have_the_defined_frequencies(p, q, weighted, directed):
    edges = random_edges(weighted)
    walks = Walks(edges, p=p, q=q, directed=directed, walk_length=8, num_walks=1200)
    assert chance_of_fit(walks, adjacency(edges, directed), p, q) > 1e-4


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("p", "q"), [(1, 60), (100, 60), (0.5, 20)])
def test_steps_from_a_hub_have_the_defined_frequencies(p, q, weighted):
    pairs = [(0, leaf) for leaf in range(1, 30)] + [(1, 2), (2, 3)]
    edges = [(a, b, 1 + b % 3 * weighted) for a, b in pairs]
    walks = Walks(edges, p=p, q=q, walk_length=8, num_walks=1000)
    assert chance_of_fit(walks, adjacency(edges, False), p, q) > 1e-4


def test_the_frequency_test_notices_a_small_bias():
    edges = random_edges(True)
    walks = Walks(edges, p=0.2, q=4, walk_length=8, num_walks=1200)
    assert chance_of_fit(walks, adjacency(edges, False), 0.2, 3) < 1e-4


@pytest.mark.parametrize("weighted", [False, True])
def test_a_metapath_restricts_each_step_and_keeps_the_bias(weighted):
    edges, types, path = random_edges(weighted), list("aabbaabba"), list("aaba")
    walks = Walks(edges, node_types=types, metapath=path, p=0.3, q=2, walk_length=9, num_walks=2000)
    made = list(walks)
    assert len(made) == len(walks) == 5 * 2000

    def allowed(step, node):
        return types[node] == path[step]

    assert chance_of_fit(made, adjacency(edges, False), 0.3, 2, allowed, period=3) > 1e-4


PAPERS = [("ann", "p1"), ("bob", "p1"), ("bob", "p2"), ("p1", "kdd"), ("p2", "kdd")]
TYPES = {"ann": "A", "bob": "A", "p1": "P", "p2": "P", "kdd": "V"}


def test_each_of_several_metapaths_is_followed(tmp_path):
    (tmp_path / "types").write_text("".join(f"{name} {kind}\n" for name, kind in TYPES.items()))
    paths = [list("APA"), list("VPAPV")]
    walks = Walks(PAPERS, node_types=tmp_path / "types", metapath=paths, walk_length=6, num_walks=2)
    assert Counter("".join(map(TYPES.get, walk)) for walk in walks) == {"APAPAP": 4, "VPAPVP": 2}


def test_a_type_that_no_metapath_has_is_reported():
    with pytest.warns(UserWarning, match=r"no metapath.*1 of 5 nodes \('kdd'\)"):
        Walks(PAPERS, node_types=TYPES, metapath=list("APA"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"p": 0}, "p must be a number above 0"),
        ({"q": float("nan")}, "q must be finite"),
        ({"walk_length": 1}, "walk_length must be"),
        ({"num_walks": 0}, "num_walks must be"),
        ({"metapath": list("APA")}, "both node_types and metapath"),
        ({"node_types": TYPES}, "both node_types and metapath"),
        ({"node_types": TYPES, "metapath": list("AXA")}, "'X', but the types"),
        ({"node_types": TYPES, "metapath": list("AP")}, "must end in"),
        ({"node_types": TYPES, "metapath": list("AVA")}, "from 'A' to 'V', but no edge"),
        ({"node_types": {"ann": "A"}, "metapath": list("AA")}, "no type for 4 of 5 nodes"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Walks(PAPERS, **settings)


def test_each_round_starts_at_every_node_in_a_new_order():
    ring = list(pairwise([*range(50), 0]))
    starts = np.array([walk[0] for walk in Walks(ring, num_walks=3)]).reshape(3, 50)
    assert (np.sort(starts) == np.arange(50)).all()
    assert len({tuple(order) for order in starts}) == 3


def test_each_pass_is_new_and_the_seed_repeats_them():
    first, second = Walks(PAPERS, seed=5), Walks(PAPERS, seed=5)
    passes = [list(first), list(first)]
    assert passes[0] != passes[1]
    assert passes == [list(second), list(pickle.loads(pickle.dumps(second)))]
    assert list(Walks(PAPERS, seed=6)) != passes[0]


def test_other_walks_share_a_graph_that_was_read():
    first = Walks(PAPERS)
    second = Walks(first.graph, p=1e-9, walk_length=5)
    assert second.graph is first.graph
    assert all(walk == [x for x, _ in zip(cycle(walk[:2]), range(5))] for walk in second)
    with pytest.raises(ValueError, match="read already"):
        Walks(first.graph, directed=True)


def jobs_of(walks, key, size):
    corpus = open_corpus(walks, None, ReadOptions())
    corpus.bind({node: node for node in walks.graph.names}, None, Length())
    pieces = list(corpus.jobs(key, size, 0))
    assert sum(piece.words for piece in pieces) == corpus.words
    jobs = [piece.fetch() for piece in pieces]
    return [job.ids[a:b].tolist() for job in jobs for a, b in pairwise(job.offsets)]


def test_jobs_depend_on_the_epoch_and_not_on_their_size():
    walks = Walks(random_edges(True), directed=True, p=0.5, q=2, num_walks=40)
    made = jobs_of(walks, 1, 100)
    assert len(made) == len(walks)
    assert made == jobs_of(walks, 1, 1) == jobs_of(walks, 1, 10**6) != jobs_of(walks, 2, 100)
