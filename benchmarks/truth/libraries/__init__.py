"""Galleries of component libraries, whose handlers are broken while the widgets stay alive.

    python -m benchmarks.truth.libraries mui               prints the gallery's URL, and serves it
    python -m benchmarks.truth.libraries mui --move Size   takes the trials of the matching moves

The query string gives a control its handler, as in `/?size=missing` or `/?sync=toast-500`. The
controls are copies, sync, position, size, city, tags, digest, alerts, plan, tab, due, volume,
folder and contact. A handler is a style, and for one that writes, how the server answers:

    local       changes the page's state; the default
    late        does so after 600 ms
    quiet       writes, and shows the result if the server took it
    toast       does the same, and says "Saved" or "Could not save"
    unchecked   writes, and shows the result and "Saved" whatever the answer
    optimistic  shows the result, writes, and takes it back if the write is refused
    undone      shows the result, and takes it back after 250 ms with no request
    throws      throws before it changes anything
    missing     is no handler

    -slow       the server answers after 1.5 s
    -500, -403  the server refuses the write
"""

from benchmarks.truth.libraries.catalog import SETS
from benchmarks.truth.libraries.trials import take_trials

__all__ = ["SETS", "take_trials"]
