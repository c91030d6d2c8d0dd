"""Serves one request through ctypes alone, as a binding for any language would begin.

usage: python3 ffi.py [PATH/libsixphase.so.1]
"""

import ctypes
import http.client
import sys
import threading
from ctypes import POINTER, c_char_p, c_int32, c_size_t, c_uint32, c_uint64, c_void_p


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", c_int32),
        ("tag", c_int32),
        ("bits", c_uint64),
        ("data", c_void_p),
        ("owner", c_void_p),
    )

    def __bytes__(self):
        return ctypes.string_at(self.data, self.bits)


Callback = ctypes.CFUNCTYPE(c_int32, c_size_t, POINTER(Value), c_size_t)
Release = ctypes.CFUNCTYPE(None, c_size_t)
OK, EXCHANGE, METHOD, PATH = 0, 0, 1, 3

six = ctypes.CDLL(sys.argv[1] if len(sys.argv) > 1 else "libsixphase.so.1")
six.six_status_name.restype = c_char_p
six.six_object_release.restype = None
six.six_emitter_add.argtypes = c_void_p, c_char_p, c_uint32, Callback, c_size_t, Release, c_void_p
six.six_http_respond.argtypes = c_void_p, c_uint64, c_int32, c_void_p, c_size_t, c_char_p, c_size_t


def check(status):
    if status < 0:
        raise OSError(six.six_status_name(status).decode())


def fetch(port):
    try:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/ctypes")
        print(connection.getresponse().read().decode())
    finally:
        check(six.six_loop_stop(loop))  # One of the calls that any thread may make.


@Callback
def on_listening(user, args, count):
    threading.Thread(target=fetch, args=[args[1].bits]).start()
    return OK


@Callback
def on_request(user, request, count):
    body = b"Hello from %b %b" % (request[METHOD], request[PATH])
    return six.six_http_respond(server, request[EXCHANGE].bits, 200, None, 0, body, len(body))


@Release
def on_release(user):
    print("released")


loop, server = c_void_p(), c_void_p()
check(six.six_loop_new(ctypes.byref(loop)))
check(six.six_http_server_new(loop, ctypes.byref(server)))
check(six.six_emitter_add(server, b"listening", 0, on_listening, 0, Release(), None))
check(six.six_emitter_add(server, b"request", 0, on_request, 0, on_release, None))
check(six.six_server_listen(server, b"127.0.0.1", 0))
check(six.six_loop_run(loop))

# Misuse is an error code: no exchange has this id.
refusal = six.six_http_respond(server, 12345, 200, None, 0, None, 0)
check(six.six_object_close(loop))
print("refused:", six.six_status_name(refusal).decode())
six.six_object_release(server)
six.six_object_release(loop)
