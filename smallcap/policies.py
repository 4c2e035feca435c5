"""Which of an image's retrieved captions go into its prompt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from aradata.errors import UserError

# The shares of the `robust` policy's prompts that are another image's, and that are empty.
FOREIGN_SHARE, EMPTY_SHARE = 0.45, 0.05
FOREIGN_ATTEMPTS = 20
MOST_CAPTIONS = 256


class Hit(NamedTuple):
    caption: str
    image: str | None  # whose caption it is; None for plain text
    similarity: float
    entry: int  # its row in the datastore


class Ranking(NamedTuple):
    image: str
    hits: list[Hit]  # the best first
    own: frozenset[int] = frozenset()  # the entries with this image's own captions


@dataclass(frozen=True)
class Policy:
    """A way to choose `k` captions from the best `n`."""

    name: str = "top-k"
    k: int = 4
    n: int = 7

    def __post_init__(self) -> None:
        if self.name not in POLICIES:
            raise UserError(f"Unknown policy {self.name!r}. Use one of: {', '.join(POLICIES)}.")
        if not 1 <= self.k <= self.n:
            raise UserError(f"Can't choose {self.k} captions from {self.n}. Keep -k between 1 and -n.")
        if self.k > MOST_CAPTIONS:
            raise UserError(f"-k can be at most {MOST_CAPTIONS}, not {self.k:,}.")

    def draw(self, rankings: Sequence[Ranking], position: int, seed: int = 0, visit: int = 0) -> list[Hit]:
        """One image's captions. They depend on the seed, the image and the visit, and on no earlier draw."""
        image, hits, _ = rankings[position]
        random = Random(f"{seed} {visit} {image}")
        return POLICIES[self.name](_Draw(hits[: self.n], self.k, random, rankings, position))


@dataclass(frozen=True)
class _Draw:
    own: list[Hit]
    k: int
    random: Random
    rankings: Sequence[Ranking]
    position: int

    def sample(self, hits: list[Hit], count: int) -> list[Hit]:
        return self.random.sample(hits, min(count, len(hits)))

    def foreign(self, count: int) -> list[Hit]:
        """The top of another image's list, which may well have retrieved this image's captions."""
        if len(self.rankings) < 2:
            raise UserError("This policy takes captions from another image's list. Give at least two images.")
        forbidden, images = self.rankings[self.position].own, len(self.rankings)
        for _ in range(FOREIGN_ATTEMPTS):
            other = self.rankings[(self.position + self.random.randrange(1, images)) % images]
            hits = [hit for hit in other.hits if hit.entry not in forbidden]
            if len(hits) >= count:
                break
        return hits[:count]


def _mixed(draw: _Draw) -> list[Hit]:
    top = max(draw.k - 2, 0)
    low = draw.sample(draw.own[draw.k :] or draw.own[top:], min(draw.k - 1, 1))
    return draw.own[:top] + low + draw.foreign(1)


def _robust(draw: _Draw) -> list[Hit]:
    luck = draw.random.random()
    if luck < FOREIGN_SHARE:
        return draw.foreign(draw.k)
    return [] if luck < FOREIGN_SHARE + EMPTY_SHARE else POLICIES["c-sample-k"](draw)


POLICIES: dict[str, Callable[[_Draw], list[Hit]]] = {
    "top-k": lambda draw: draw.own[: draw.k],
    "last-k": lambda draw: draw.own[-draw.k :],
    "reverse": lambda draw: draw.own[: draw.k][::-1],
    "permute": lambda draw: draw.sample(draw.own[: draw.k], draw.k),
    "random": lambda draw: draw.foreign(draw.k),
    "sample-k": lambda draw: draw.sample(draw.own, draw.k),
    "c-sample-k": lambda draw: draw.own[:1] + draw.sample(draw.own[1:], draw.k - 1),
    "mixed": _mixed,
    "robust": _robust,
    "none": lambda draw: [],
    # The paper's controlled settings have three captions, so that two make a majority.
    "2g1b": lambda draw: draw.own[:2] + draw.foreign(1),
    "2b1g": lambda draw: draw.own[:1] + draw.foreign(2),
}
