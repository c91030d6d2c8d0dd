"""Pipelines."""

import asyncio
import random

import pytest

import sixphase
from sixphase import net
from sixphase.pipe import pipeline
from sixphase.stream import Stream


async def connected():
    accepted = asyncio.get_running_loop().create_future()
    server = await net.create_server(accepted.set_result).listen(0)
    return await net.connect(*server.address), await accepted


def test_chain_carries_megabytes_and_ends_the_last():
    payload = random.Random(2).randbytes(4 << 20)

    async def main():
        feed, source = Stream.pair()
        middle, echo = Stream.pair()
        last, reader = await connected()
        feed.end(payload)
        return await asyncio.gather(
            pipeline(source, middle, last), pipeline(echo, echo), reader.read_all()
        )

    assert sixphase.run(main()) == [len(payload), len(payload), payload]


@pytest.mark.parametrize("ended", [False, True])
def test_bytes_that_read_line_took_are_not_lost(ended):
    async def main():
        feed, source = Stream.pair()
        last, reader = Stream.pair()
        feed.write(b"header\nbo")
        assert await source.read_line() == b"header\n"
        feed.end(b"dy")
        if ended:
            await source.wait_for("end")
        return await asyncio.gather(pipeline(source, last), reader.read_all())

    assert sixphase.run(main()) == [4, b"body"]


def test_sources_follow_each_other_without_end():
    async def main():
        last, reader = Stream.pair()
        for word in (b"one ", b"two "):
            feed, source = Stream.pair()
            feed.end(word)
            assert await pipeline(source, last, end=False) == 4
        last.end(b"three")
        return await reader.read_all()

    assert sixphase.run(main()) == b"one two three"


@pytest.mark.parametrize("cancel", [False, True])
def test_a_cut_pipeline_resets_the_peer(cancel):
    async def main():
        feed, source = Stream.pair()
        last, reader = await connected()
        piping = asyncio.create_task(pipeline(source, last))
        feed.write(b"part")
        assert await reader.read() == b"part"
        piping.cancel() if cancel else source.close()
        with pytest.raises(asyncio.CancelledError if cancel else sixphase.Error):
            await piping
        with pytest.raises(ConnectionResetError):
            await reader.read_all()
        assert source.closed and last.closed

    sixphase.run(main())


def test_a_destination_that_goes_closes_the_source():
    async def main():
        feed, source = Stream.pair()
        last, reader = Stream.pair()
        reader.close()
        feed.write(b"unwanted")
        with pytest.raises(BrokenPipeError):
            await pipeline(source, last)
        assert source.closed

    sixphase.run(main())


def test_only_streams_can_be_piped():
    async def main():
        with pytest.raises(TypeError, match="not bytes"):
            await pipeline(b"text", Stream.pair()[0])

    sixphase.run(main())
