import sys

# Apart from this file, which the process of each app cannot import.
from benchmarks.truth.command import main

sys.exit(main())
