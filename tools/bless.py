"""`irguard bless` for this repository, from any folder. On a GPU node: `python tools/bless.py --write`."""

import shlex
import sys
from pathlib import Path

if __name__ == "__main__":
    root = str(Path(__file__).resolve().parents[1])
    sys.path.insert(0, root)  # a GPU node need not have irguard installed

    try:
        from irguard.cli import main
    except ModuleNotFoundError as error:
        print(f"irguard: {error}; to install what it needs: pip install -e {shlex.quote(root)}", file=sys.stderr)
        sys.exit(2)

    sys.exit(main(["bless", "--project", root, *sys.argv[1:]]))
