"""Prints the name of each file that watchfiles reports, with its default timing."""

import sys
from pathlib import Path

from watchfiles import watch

if __name__ == "__main__":
    for changes in watch(sys.argv[1], yield_on_timeout=True, rust_timeout=1000):
        print(*(Path(path).name for _, path in changes) if changes else ["READY"], flush=True)
