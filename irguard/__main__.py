import sys

from irguard.cli import main

sys.exit(main())
