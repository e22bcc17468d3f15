"""`irguard bless` for this repository, from any folder. On a GPU node: `python tools/bless.py --write`."""

import os
import sys

if __name__ == "__main__":
    root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    sys.path.insert(0, root)  # a GPU node need not have irguard installed
    sys.argv[1:1] = ["bless", "--project", root]

    try:
        from irguard.__main__ import main

        sys.exit(main())
    except ModuleNotFoundError as error:
        import shlex

        print(f"irguard: {error}; to install what it needs: pip install -e {shlex.quote(root)}", file=sys.stderr)
        sys.exit(2)
