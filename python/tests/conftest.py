from collections.abc import Iterator

import pytest

import kvbridge as kb


@pytest.fixture
def owner() -> Iterator[kb.Bridge]:
    with kb.Bridge("127.0.0.1:0") as bridge:
        yield bridge


@pytest.fixture
def reader() -> Iterator[kb.Bridge]:
    with kb.Bridge() as bridge:
        yield bridge
