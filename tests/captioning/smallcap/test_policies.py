from collections import Counter

import pytest

from aradata.errors import UserError
from smallcap.policies import EMPTY_SHARE, FOREIGN_SHARE, POLICIES, Hit, Policy, Ranking


def rankings(images=6, length=9):
    """A caption names its list and its rank. Each list holds captions of the other images."""
    owners = [[(i + 1 + rank % (images - 1)) % images for rank in range(length)] for i in range(images)]
    return [
        Ranking(str(i), [Hit(f"{i}:{rank}", str(o), 1, o) for rank, o in enumerate(row)], frozenset({i}))
        for i, row in enumerate(owners)
    ]


def drawn(name, k=4, n=7, visit=0, seed=0, lists=None):
    hits = Policy(name, k, n).draw(lists or rankings(), 0, seed, visit)
    return [tuple(map(int, hit.caption.split(":"))) for hit in hits]


@pytest.mark.parametrize(
    ("name", "ranks"),
    [("top-k", [0, 1, 2, 3]), ("last-k", [3, 4, 5, 6]), ("reverse", [3, 2, 1, 0]), ("none", [])],
)
def test_fixed_policies(name, ranks):
    assert drawn(name) == [(0, rank) for rank in ranks]


def test_sampling_is_fresh_at_each_visit_and_uniform():
    draws = [drawn("sample-k", visit=visit) for visit in range(2000)]
    assert len(set(map(tuple, draws))) > 700  # of 840 ordered draws
    counts = Counter(rank for draw in draws for _, rank in draw)
    assert sorted(counts) == list(range(7))
    assert list(counts.values()) == pytest.approx([2000 * 4 / 7] * 7, rel=0.07)


def test_a_draw_depends_on_its_seed_alone():
    assert drawn("sample-k", visit=3) == drawn("sample-k", visit=3) != drawn("sample-k", visit=3, seed=1)


def test_controlled_sampling_keeps_the_best_and_permuting_keeps_the_top():
    controlled = [drawn("c-sample-k", visit=visit) for visit in range(100)]
    assert {draw[0] for draw in controlled} == {(0, 0)}
    assert {rank for draw in controlled for _, rank in draw[1:]} == set(range(1, 7))
    permuted = {tuple(drawn("permute", visit=visit)) for visit in range(300)}
    assert len(permuted) == 24 and all(sorted(draw) == drawn("top-k") for draw in permuted)


@pytest.mark.parametrize(
    ("name", "own", "foreign"), [("random", 0, 4), ("2g1b", 2, 1), ("2b1g", 1, 2), ("mixed", 3, 1)]
)
def test_foreign_captions_come_from_one_other_list(name, own, foreign):
    sources = set()
    for visit in range(60):
        draw = drawn(name, visit=visit)
        assert draw[: min(own, 2)] == drawn("top-k")[: min(own, 2)] and len(draw) == own + foreign
        assert name != "mixed" or draw[2] in [(0, 4), (0, 5), (0, 6)]
        (source,) = {source for source, _ in draw[own:]}
        sources.add(source)
    assert sources == {1, 2, 3, 4, 5}


def test_the_robust_policy_mixes_three_kinds_of_prompt():
    draws = [drawn("robust", visit=visit) for visit in range(3000)]
    kinds = Counter("empty" if not draw else "foreign" if draw[0][0] else "own" for draw in draws)
    assert (kinds["foreign"] / 3000, kinds["empty"] / 3000) == pytest.approx(
        (FOREIGN_SHARE, EMPTY_SHARE), abs=0.03
    )


@pytest.mark.parametrize("name", POLICIES)
def test_any_k_and_n_and_short_lists(name):
    for length in (0, 1, 3, 60):
        lists = rankings(length=length)
        for k, n in [(1, 1), (1, 7), (2, 2), (3, 3), (5, 50), (7, 7)]:
            for visit in range(10):
                hits = Policy(name, k, n).draw(lists, 0, visit=visit)
                assert len(set(hits)) == len(hits) and all(hit.image != "0" for hit in hits)
                if length == 60 and name not in ("none", "robust", "2g1b", "2b1g"):
                    assert len(hits) == k


@pytest.mark.parametrize(
    ("settings", "message"),
    [(("best",), "top-k"), (("top-k", 8), "-k"), (("top-k", 0), "-k"), (("top-k", 257, 300), "at most 256")],
)
def test_mistakes(settings, message):
    with pytest.raises(UserError, match=message):
        Policy(*settings)


def test_one_image_has_no_other_list():
    with pytest.raises(UserError, match="two images"):
        drawn("random", lists=rankings()[:1])
