"""What a Python process does on starting as a child with a channel."""

import contextlib
import faulthandler
import os

from sixphase import _raw as raw

# The core has taken it out of the real environment, of which this is a copy.
os.environ.pop("SIXPHASE_CHANNEL", None)

if raw.six_cluster_worker_id() and not faulthandler.is_enabled():
    # The primary aborts a worker that hangs, and this prints the line that it hangs in.
    with contextlib.suppress(OSError):
        faulthandler.enable(2)
