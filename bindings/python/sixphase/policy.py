"""An event loop policy, for programs that cannot be given a loop factory.

Python deprecates policies in 3.14, so only importing this module depends on them.
"""

import asyncio

from sixphase._loop import Loop

__all__ = ["EventLoopPolicy"]


class EventLoopPolicy(asyncio.DefaultEventLoopPolicy):
    """Makes `asyncio.run` and `asyncio.new_event_loop` use sixphase's loop."""

    def new_event_loop(self) -> Loop:
        return Loop()
