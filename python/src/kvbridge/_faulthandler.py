"""Lets `faulthandler` and the JVM share SIGSEGV.

A healthy JVM raises SIGSEGV often. Its handler passes every fault that is not its own to the handler that was there
before it. So faulthandler's handler has to be installed first, and must never be removed: removing it would also
remove the JVM's. While it is "disabled", it therefore stays installed and writes to /dev/null.
"""

import faulthandler
import functools
import os
from typing import Any


def keep_installed() -> None:
    """Call once, before the JVM starts."""
    really_enable = faulthandler.enable
    nowhere = os.open(os.devnull, os.O_WRONLY)
    enabled = faulthandler.is_enabled()

    # Enabling it a second time changes its file, and leaves the handlers alone.
    @functools.wraps(faulthandler.enable)
    def enable(*args: Any, **kwargs: Any) -> None:
        nonlocal enabled
        really_enable(*args, **kwargs)
        enabled = True

    @functools.wraps(faulthandler.disable)
    def disable() -> bool:
        nonlocal enabled
        really_enable(nowhere, all_threads=False)
        was_enabled, enabled = enabled, False
        return was_enabled

    @functools.wraps(faulthandler.is_enabled)
    def is_enabled() -> bool:
        return enabled

    if not enabled:
        disable()
    vars(faulthandler).update(enable=enable, disable=disable, is_enabled=is_enabled)
