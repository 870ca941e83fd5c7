import pytest

from regretlab import generate_impressions

WORLD = "queries,queries=10,documents=12,features=5"


@pytest.fixture(autouse=True)
def with_the_linked_loop(linked_loop):
    pass


@pytest.fixture(scope="session")
def logs():
    """Synthetic impression logs, by the kind of user."""
    settings = {"world": WORLD, "pages": 12_000, "warm_up": 100}
    return {
        one: generate_impressions(clicks=one, **settings) for one in ("position", "navigational")
    }
