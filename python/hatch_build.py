"""Puts the jars and a Java runtime into the wheel. It needs the whole repository, a JDK 25 and Maven."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def _platform() -> str:
    """This machine's, unless KVBRIDGE_TARGET_JDK names a JDK for another processor."""
    target = os.environ.get("KVBRIDGE_TARGET_JDK")
    if not target:
        return sysconfig.get_platform()
    release = dict(line.split("=", 1) for line in Path(target, "release").read_text().splitlines() if "=" in line)
    return "linux-" + release["OS_ARCH"].strip('"')


class BundleHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "sdist":
            raise RuntimeError("kvbridge is built from its whole repository, so it has no sdist: build a wheel")
        script = Path(self.root, "build-bundle")
        environment = {**os.environ, "PYTHON": sys.executable}
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            subprocess.run([script], env=environment, check=True)
            return
        bundle = Path(self._scratch.name, "bundle")
        subprocess.run([script, bundle], env=environment, check=True)
        build_data["force_include"][str(bundle)] = "kvbridge/_bundle"
        # The runtime ties the wheel to a platform, but to no version of Python.
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + _platform().replace("-", "_").replace(".", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
