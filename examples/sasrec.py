"""A self-attentive sequence model, after Kang and McAuley's SASRec. It needs `pip install torch`.

regretlab replay --steps 300 --learner examples/sasrec.py:SasRec
"""

from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from torch import nn

from regretlab import LogRange, Range


class Network(nn.Module):
    """One block, computed for the last place only, so the queries can absorb the keys' weights."""

    def __init__(self, n_items, width, length, dropout, heads=2):
        super().__init__()
        self.queries, self.mix = nn.Linear(width, heads * width), nn.Linear(heads * width, width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.again, self.dropout = nn.Linear(width, length), dropout
        self.places = nn.Parameter(0.02 * torch.randn(length, width))
        self.items = nn.Parameter(0.02 * torch.randn(n_items + 1, width))  # in row id + 1
        self.biases = torch.zeros(n_items + 1)  # log counts, which steps would be slow to learn

    def forward(self, histories, size, learns=False):
        """The logits of rows 0 to `size`. Histories hold rows, the latest first."""
        f, width = nn.functional, self.items.shape[1:]
        x = f.layer_norm(f.embedding(histories, self.items) + self.places, width)
        if learns:  # one mask for all places is much quicker to draw
            x = x * f.dropout(torch.ones_like(x[:, :1]), self.dropout)
        queries = self.queries(x[:, 0]).unflatten(1, (-1, *width)) / width[0] ** 0.5
        attention = (queries @ x.mT - 1e4 * (histories == 0)[:, None]).softmax(2)
        h = x[:, 0] + f.dropout(self.mix((attention @ x).flatten(1)), self.dropout, learns)
        h = h + f.dropout(self.down(self.up(h).relu()), self.dropout, learns)
        h = f.layer_norm(h, width)
        logits = f.linear(h, self.items[: size + 1], self.biases[: size + 1])
        return logits.scatter_add_(1, histories, self.again(h))  # a bonus for repeats


@dataclass
class SasRec:
    """Attends to the user's history, and trains a full softmax on new events and replayed ones."""

    rate: Annotated[float, LogRange(3e-4, 1e-2)] = 0.003
    decay: Annotated[float, LogRange(0.01, 1)] = 0.1
    dropout: Annotated[float, Range(0, 0.5)] = 0.2
    width: Annotated[int, LogRange(32, 96)] = 64
    length: Annotated[int, LogRange(5, 100)] = 40
    replays: Annotated[int, LogRange(16, 128)] = 72  # earlier events in each batch
    recency: Annotated[float, Range(1, 4)] = 2.0  # 1 replays all alike; more favours recent ones
    every: int = 24  # new events in each batch

    def start(self, world, rng):
        world.require("catalogue", "histories")
        self.rng, self.events, self.size = rng, [], 0
        with self.seeded():
            self.network = Network(world.n_items, self.width, self.length, self.dropout)
        weights = self.network.parameters()
        self.optimiser = torch.optim.AdamW(weights, self.rate, weight_decay=self.decay, fused=True)

    def score(self, request):
        with torch.inference_mode():
            history = torch.from_numpy(self.latest(request)[None])
            return self.network(history, len(request.candidates))[0, 1:].numpy()

    def learn(self, request, feedback):
        # An event keeps its request's history, so no row of a basket is predicted from another.
        history, last = self.latest(request), request.allowed[::-1].argmax()
        for item in feedback.clicked:
            self.size = max(self.size, len(request.candidates) - last, item + 1, history.max())
            self.network.biases[item + 1] = self.network.biases[item + 1].exp().log1p()
            self.events.append(np.append(history, item + 1))
            if len(self.events) % self.every == 0:
                self.train()

    def train(self):
        ages = (len(self.events) * self.rng.random(self.replays) ** self.recency).astype(int)
        batch = np.array(self.events[-self.every :] + [self.events[-1 - age] for age in ages])
        batch = torch.from_numpy(batch)
        with self.seeded():
            logits = self.network(batch[:, :-1], self.size, learns=True)
        nn.functional.cross_entropy(logits, batch[:, -1]).backward()
        self.optimiser.step()
        self.optimiser.zero_grad()

    def latest(self, request):
        """Her latest items' rows. Row 0 pads, and is never the answer."""
        row, items = np.zeros(self.length, np.int64), request.history[::-1][: self.length]
        row[: len(items)] = items + 1
        return row

    @contextmanager
    def seeded(self):
        """PyTorch draws from one generator for the whole process, so borrow it and put it back."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(self.rng.integers(2**62)))
            yield
