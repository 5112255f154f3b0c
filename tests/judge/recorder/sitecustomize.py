"""Makes a daemon save its last step's trace beside this file. record.py puts a copy on the path."""

import sys
from pathlib import Path

if "skfiy.daemon" in sys.orig_argv:
    import msgspec

    from skfiy.surfaces.web import trace as module

    evaluate = module.evaluate

    def evaluate_and_save(trace):
        Path(__file__).with_name("last.json").write_bytes(msgspec.json.encode(trace))
        return evaluate(trace)

    module.evaluate = evaluate_and_save
