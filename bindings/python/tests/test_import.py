"""What importing the package does to the process."""

import subprocess
import sys

NOTE_ORDER = """
import sys
def note(event, args):
    if event == "import" and args[0] in ("_ssl", "sixphase._native"):
        print(args[0])
sys.addaudithook(note)
import sixphase
"""


def test_pythons_own_openssl_is_loaded_before_the_cores():
    loaded = subprocess.check_output([sys.executable, "-c", NOTE_ORDER], text=True).split()
    assert loaded[0] == "_ssl"
    assert "sixphase._native" in loaded
