import sys

# `main` lives in another module, because the spawned processes cannot import this one.
from benchmarks.desktop_truth.command import main

sys.exit(main())
