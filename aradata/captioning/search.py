"""Beam search and sampling, for many images at once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from aradata.captioning.attention import Cache
from aradata.captioning.decoder import Decoder, Sight
from aradata.captioning.packing import pack
from aradata.errors import UserError

Tokens = list[int]


class Tree:
    """Continuations of each image's prompt, as branches of one row.

    A branch is a mask over the row's cache. So branches share the prompt, the image and their
    common past, and reordering them copies no keys or values.
    """

    def __init__(
        self, decoder: Decoder, prompts: Sequence[Tokens], sight: Sight | None, width: int, steps: int
    ) -> None:
        longest = max(map(len, prompts))
        if longest + steps > decoder.max_positions:
            raise UserError(
                f"A prompt of {longest} tokens and a caption of {steps} exceed the decoder's "
                f"{decoder.max_positions} positions. Lower --max-length."
            )
        self.decoder, self.sight, self.steps, device = decoder, sight, steps, decoder.device
        self.caches = [Cache(longest + width * steps) for _ in decoder.layers]
        self.unwritable = torch.tensor(decoder.unwritable, dtype=torch.int64, device=device)
        text = pack(prompts, [[]] * len(prompts), decoder.end)
        tokens, positions, mask = (tensor.to(device) for tensor in text[:3])
        hidden = decoder(decoder.embed(tokens), positions, mask, sight, self.caches)
        self.images = torch.arange(len(prompts), device=device)  # those that are still being captioned
        self.position = positions.amax(1)  # of each image's newest tokens
        self.hidden = hidden[self.images, self.position][:, None]  # [images, branches, width]
        self.visible = mask[self.images, self.position][:, None]  # [images, branches, cached]
        self.tokens = tokens.new_empty(len(prompts), 1, 0)  # [images, branches, steps so far]

    def log_probabilities(self, may_end: bool) -> Tensor:
        """[images, branches, vocabulary]."""
        logits = self.decoder.logits(self.hidden)
        if self.sight and self.sight.steer:
            logits = self.sight.steer(self.sight.memory, logits, self.tokens)
        scores = logits.log_softmax(-1, dtype=torch.float32)
        if not may_end:
            scores[..., self.decoder.end] = -torch.inf
        return scores.index_fill_(-1, self.unwritable, -torch.inf)

    def grow(self, alive: Tensor, parents: Tensor, tokens: Tensor) -> None:
        """Keep the `alive` rows, and extend their `parents` by `tokens`, both [alive, branches]."""
        if len(alive) < len(self.images):
            self.images, self.position = self.images[alive], self.position[alive]
            self.sight = self.sight.keep(alive) if self.sight else None
            for cache in self.caches:
                cache.keep(alive)
        images, width = tokens.shape
        itself = torch.eye(width, dtype=torch.bool, device=tokens.device).expand(images, -1, -1)
        self.visible = torch.cat([self.visible[alive[:, None], parents], itself], -1)
        self.tokens = torch.cat([self.tokens[alive[:, None], parents], tokens[..., None]], -1)
        self.position = self.position + 1
        if self.tokens.shape[-1] == self.steps:
            return
        embeddings = self.decoder.embed(tokens)
        self.hidden = self.decoder(embeddings, self.position[:, None], self.visible, self.sight, self.caches)


@torch.inference_mode()
def beam_search(
    decoder: Decoder,
    prompts: Sequence[Tokens],
    sight: Sight | None,
    beam: int,
    max_length: int,
    min_length: int = 1,
    length_penalty: float = 0.0,
) -> list[Tokens]:
    """Each image's caption with the best log-probability / length ** `length_penalty`, without its end."""
    tree = Tree(decoder, prompts, sight, beam, max_length)
    end, device = decoder.end, decoder.device
    scores = torch.zeros(len(prompts), 1, device=device)  # [images, branches]
    best_scores = torch.full((len(prompts),), -torch.inf, device=device)
    best = torch.full((len(prompts), max_length), end, device=device)

    def offer(endings: Tensor) -> None:
        top, branch = endings.max(1)
        better, length = top > best_scores[tree.images], tree.tokens.shape[-1]
        tokens = tree.tokens.take_along_dim(branch[:, None, None], 1)[:, 0]
        best[tree.images, :length] = tokens.where(better[:, None], best[tree.images, :length])
        best_scores[tree.images] = top.maximum(best_scores[tree.images])

    for step in range(max_length):
        following = tree.log_probabilities(may_end=step >= min_length)
        endings = scores + following[..., end]
        following[..., end] = -torch.inf
        following, tokens = following.topk(beam)
        scores, chosen = (scores[..., None] + following).flatten(1).topk(beam)
        # An ending counts only if it would have had a place in the beam; else short captions always win.
        last_place = torch.cat([scores, endings], 1).topk(beam).values[:, -1:]
        discount = (step + 1) ** length_penalty
        offer(endings.where(endings >= last_place, -torch.inf) / discount)
        alive = (scores[:, 0] / discount > best_scores[tree.images]).nonzero()[:, 0]
        if not len(alive):
            break
        scores = scores[alive]
        tree.grow(alive, chosen[alive] // beam, tokens.flatten(1).gather(1, chosen)[alive])
    else:
        offer(scores / max_length**length_penalty)
    return [[token for token in tokens if token != end] for tokens in best.tolist()]


@torch.inference_mode()
def sample(
    decoder: Decoder,
    prompts: Sequence[Tokens],
    sight: Sight | None,
    count: int,
    max_length: int,
    temperature: float = 1.0,
) -> list[list[Tokens]]:
    """`count` captions an image. All images share one table of draws, so batch-mates change nothing."""
    tree = Tree(decoder, prompts, sight, count, max_length)
    device, images = decoder.device, len(prompts)
    # Each step's draws are spread evenly over (0, 1), which steadies what is estimated from the samples.
    ranks = torch.rand(max_length, count, generator=torch.Generator().manual_seed(0)).argsort()
    draws = ((ranks + 0.5) / count).to(device)
    numbers = torch.arange(count, device=device).expand(images, -1)  # which sample each branch is
    running = torch.ones_like(numbers, dtype=torch.bool)
    captions = torch.full((images, count, max_length), decoder.end, device=device)
    for step in range(max_length):
        totals = (tree.log_probabilities(may_end=step > 0) / temperature).softmax(-1).cumsum(-1)
        wanted = draws[step, numbers].view(*totals.shape[:2], -1) * totals[..., -1:]
        tokens = torch.searchsorted(totals, wanted).flatten(1).where(running, decoder.end)
        captions[tree.images[:, None], numbers, step] = tokens
        running = tokens != decoder.end
        alive = running.any(1).nonzero()[:, 0]
        if not len(alive):
            break
        order = (~running[alive]).argsort(stable=True)[:, : int(running.sum(1).max())]
        numbers, running, tokens = (each[alive].gather(1, order) for each in (numbers, running, tokens))
        tree.grow(alive, order if step else torch.zeros_like(order), tokens)
    return [[[token for token in row if token != decoder.end] for row in rows] for rows in captions.tolist()]
