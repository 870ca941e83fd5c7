"""A run as a Gymnasium environment. It needs `pip install gymnasium`.

python examples/gymnasium_env.py
"""

import gymnasium
import numpy as np

import regretlab


class RankingEnv(gymnasium.Env):
    """The agent sees the candidates' features, scores them, and earns minus the DCG regret."""

    def __init__(self, **settings):
        self.settings = {"learner": "random"} | settings
        world = regretlab.start(**self.settings).world
        self.shape = world.max_candidates, world.n_features
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self.shape, np.float64)
        self.action_space = gymnasium.spaces.Box(-1, 1, self.shape[:1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**31)) if seed is None else seed
        self.run = regretlab.start(seed, **self.settings)
        return self.observe(), {}

    def step(self, action):
        scores = np.asarray(action)[: len(self.run.request.candidates)]
        step = self.run.show(np.argsort(-scores, kind="stable"))
        is_over = self.run.request is None
        info = {"clicked": step.feedback.clicked.tolist()}
        return self.observe(), -step["dcg_regret"], False, is_over, info

    def observe(self):
        """A row for each candidate, and then rows of zeros."""
        observation = np.zeros(self.shape)
        if request := self.run.request:
            observation[: len(request.candidates)] = request.features
        return observation


if __name__ == "__main__":
    env, rewards, is_over = RankingEnv(steps=200), [], False
    env.reset(seed=0)
    while not is_over:
        _, reward, _, is_over, _ = env.step(env.action_space.sample())
        rewards.append(reward)
    print(f"A random agent earns {np.mean(rewards):.2f} a step.")
