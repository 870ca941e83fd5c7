"""A synthetic news site whose readers tire of a topic, so that a page is worth more if it varies.

regretlab simulate --world examples/diversity_world.py:News --learner perceptron --steps 500
"""

import numpy as np

from regretlab import Query, WorldInfo


class News:
    def __init__(self, articles=60, topics=6, candidates=12, boredom=0.7):
        self.articles, self.topics = articles, topics
        self.candidates, self.boredom = candidates, boredom

    def start(self, rng):
        self.topic_of = rng.integers(self.topics, size=self.articles)
        self.features = np.c_[np.eye(self.topics)[self.topic_of], rng.random(self.articles)]
        self.weights = np.append(rng.random(self.topics), 1.0)
        return WorldInfo(
            names=[f"topic {topic}, article {item}" for item, topic in enumerate(self.topic_of)],
            feature_names=[*(f"topic_{topic}" for topic in range(self.topics)), "quality"],
            true_weights=self.weights,
        )

    def query(self, time, user, rng):
        items = rng.choice(self.articles, self.candidates, replace=False)
        features, topics = self.features[items], self.topic_of[items]
        interest = features @ self.weights

        def page_utility(page):
            """Each earlier article on its topic takes a share of an article's worth away."""
            repeats = [list(topics[page[:place]]).count(topics[p]) for place, p in enumerate(page)]
            worth = interest[page] * (1 - self.boredom) ** np.array(repeats)
            return np.sum(worth / np.log2(np.arange(len(page)) + 2))

        return Query(features, labels=interest > 1, items=items, page_utility=page_utility)
