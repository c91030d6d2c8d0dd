"""CPython's own tests of event loops, run on ours from the interpreter's `test` package.

With LOOP=uvloop in the environment they run on that loop, for comparison.
"""

import importlib
import os
import sys
import unittest
from unittest import mock

import pytest
from test.test_asyncio import (
    test_buffered_proto,
    test_events,
    test_sendfile,
    test_server,
    test_sock_lowlevel,
    test_sslproto,
    test_subprocess,
    utils,
)

new_event_loop = importlib.import_module(os.environ.get("LOOP", "sixphase")).new_event_loop

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class OnTheLoop:
    def create_event_loop(self):
        return new_event_loop()

    new_loop = create_event_loop

    @staticmethod
    def close_loop(loop):
        """CPython's own reads a private attribute."""
        if not loop.is_closed():
            loop.run_until_complete(loop.shutdown_default_executor())
            loop.close()


class TestEvents(
    OnTheLoop, test_events.EventLoopTestsMixin, test_events.SubprocessTestsMixin, utils.TestCase
):
    pass


class TestSockets(OnTheLoop, test_sock_lowlevel.BaseSockTestsMixin, utils.TestCase):
    pass


class TestSendfile(OnTheLoop, test_sendfile.SendfileTestsBase, utils.TestCase):
    pass


class TestStartTls(OnTheLoop, test_sslproto.BaseStartTLS, unittest.TestCase):
    pass


class TestBufferedProtocol(
    OnTheLoop, test_buffered_proto.BaseTestBufferedProtocol, unittest.TestCase
):
    pass


class TestServer(OnTheLoop, test_server.SelectorStartServerTests):
    pass


class TestSubprocess(OnTheLoop, test_subprocess.SubprocessMixin, utils.TestCase):
    def setUp(self):
        super().setUp()
        self.loop = new_event_loop()
        self.set_event_loop(self.loop)


if sys.version_info >= (3, 11):
    from test.test_asyncio import test_ssl

    @pytest.mark.slow
    class TestTls(OnTheLoop, test_ssl.TestSSL):
        def setUp(self):
            with mock.patch("asyncio.new_event_loop", new_event_loop):
                super().setUp()
