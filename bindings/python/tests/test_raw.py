"""The generated layer's patterns, and the exceptions that it raises."""

import array
import errno
import pickle
import sys
import weakref

import pytest

import sixphase
from sixphase import _raw as raw
from sixphase.errors import from_status


def round_trip(*values):
    emitter, seen = raw.six_emitter_new(), []
    raw.six_emitter_add(emitter, "x", 0, lambda *args: seen.extend(args))
    assert raw.six_emit(emitter, "x", values) == 1
    return seen


def test_values_cross_the_core_unchanged():
    values = [None, True, -(2**63), 0.5, b"\0", "é\udcff", [1, ["a", []]], object()]
    assert round_trip(*values) == values
    assert round_trip(bytearray(b"a"), array.array("B", b"b"), (1,)) == [b"a", b"b", [1]]


def test_values_that_do_not_fit_are_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        round_trip(endless)
    with pytest.raises(OverflowError):
        round_trip(2**63)
    with pytest.raises(OverflowError, match="out of range"):
        raw.six_status_name(2**31)
    with pytest.raises(TypeError, match="expected a sixphase object, not str"):
        raw.six_loop_stop("loop")
    with pytest.raises(ValueError, match="invalid argument"):
        raw.six_loop_stop(raw.six_emitter_new())


def test_callback_is_released_once_whether_it_runs_or_is_refused(loop):
    def callback():
        pass

    count = sys.getrefcount(callback)
    raw.six_immediate_start(loop, callback)
    raw.six_timer_start(loop, 2**63, callback)
    assert sys.getrefcount(callback) == count + 2
    loop.stop()
    loop.run_forever()
    assert sys.getrefcount(callback) == count + 1
    loop.close()
    with pytest.raises(sixphase.Error, match="already closed"):
        raw.six_immediate_start(loop, callback)
    assert sys.getrefcount(callback) == count


def test_freeing_an_object_releases_it():
    def listener():
        pass

    emitter, alive = raw.six_emitter_new(), weakref.ref(listener)
    raw.six_emitter_add(emitter, "x", 0, listener)
    del listener
    assert alive()
    del emitter
    assert not alive()


def test_bytes_come_back_through_an_output():
    assert raw.six_http_decode_path(b"/a%20b") == (4, b"/a b")


def test_error_is_the_builtin_kind_and_survives_pickling():
    error = pickle.loads(pickle.dumps(from_status(raw.SIX_ENOENT, "cannot open /x: gone", "/x")))
    assert isinstance(error, FileNotFoundError)
    assert isinstance(error, sixphase.Error)
    assert (error.errno, error.code, error.filename) == (errno.ENOENT, "ENOENT", "/x")
    assert str(error) == "cannot open /x: gone"


def test_every_code_has_an_exception():
    codes = {name: code for name, code in vars(raw).items() if name[:5] == "SIX_E" and code < 0}
    assert len(codes) > 70
    assert [f"SIX_{from_status(code).code}" for code in codes.values()] == list(codes)
