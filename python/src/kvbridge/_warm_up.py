"""Pays at start-up what the first request would otherwise pay."""

from ._events import logs
from ._operation import wait_for
from ._table import Handle, api


def warm_up() -> None:
    """Hands a few tiny prompts over in scratch memory, so that the first real one has no classes to load.

    It listens on a loopback port meanwhile, behind a random secret.
    """
    logs().follow_level()
    wait_for(Handle(api.warm_up()))
