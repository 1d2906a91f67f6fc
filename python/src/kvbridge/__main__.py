"""The kvbridge command, on the Java runtime that the package carries."""

import os
import sys

from ._errors import UnavailableError
from ._jvm import bundle


def main() -> None:
    try:
        launcher = bundle() / "kvbridge"
    except UnavailableError as error:
        print(f"kvbridge: {error}", file=sys.stderr)
        sys.exit(2)
    os.execv(launcher, [str(launcher), *sys.argv[1:]])


if __name__ == "__main__":
    main()
