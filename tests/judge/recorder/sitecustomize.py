"""Makes a daemon keep the trace of its last step beside this file. record.py puts a copy to use."""

import sys
from pathlib import Path

if "skfiy.daemon" in sys.orig_argv:
    import msgspec

    from skfiy.surfaces.web import trace as module

    weigh = module.weigh

    def weigh_and_keep(trace):
        Path(__file__).with_name("last.json").write_bytes(msgspec.json.encode(trace))
        return weigh(trace)

    module.weigh = weigh_and_keep
