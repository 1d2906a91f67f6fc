import subprocess
import sys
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


@pytest.fixture(scope="session")
def node() -> Iterator[str]:
    """The address of a node of the store."""
    command = [sys.executable, "-m", "kvbridge", "store", "serve", "--listen=127.0.0.1:0", "--memory=64MiB"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().removeprefix("listening on ").strip()
        finally:
            process.kill()
