"""Files, directories and watches."""

import asyncio
import errno
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sixphase
from sixphase import fs, pool


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_whole_files():
    large = random.Random(1).randbytes(9 << 20)

    async def main():
        await fs.write_file(Path("a"), "caf\xe9")
        await fs.append_file(b"a", memoryview(b"!"))
        assert await fs.read_file("a", "utf-8") == "caf\xe9!"
        await fs.write_file("large", large, permissions=0o600)
        await fs.copy("large", "copy")
        assert await fs.read_file("copy") == large
        await fs.copy("/proc/version", "a", "atomic")

    sixphase.run(main())
    assert os.stat("copy").st_mode & 0o777 == 0o600
    assert fs.read_file_sync("a") == Path("/proc/version").read_bytes()
    fs.write_file_sync("a", "sync")
    assert Path("a").read_text() == "sync"


@pytest.mark.parametrize(
    ("start", "error", "path", "message"),
    [
        (lambda: fs.read_file("no"), FileNotFoundError, "no", "cannot read no: no such file"),
        (lambda: fs.read_file_sync("no"), FileNotFoundError, "no", "cannot read no"),
        (lambda: fs.read_file("."), IsADirectoryError, ".", "is a directory"),
        (lambda: fs.read_file("a", max_size=3), sixphase.Error, "a", "larger than the limit"),
        (lambda: fs.write_file("a", "", "exclusive"), FileExistsError, "a", "cannot write a"),
        (lambda: fs.replace_file("no/a", ""), FileNotFoundError, "no/a", "cannot write"),
        (lambda: fs.readdir("a"), NotADirectoryError, "a", "cannot list a"),
        (lambda: fs.mkdir("a", recursive=True), FileExistsError, "a", "already exists"),
        (lambda: fs.rename("a", "no/b"), FileNotFoundError, "a", "to no/b"),
        (lambda: fs.copy("a", "no/b"), FileNotFoundError, "no/b", "cannot copy"),
        (lambda: fs.copy("a", "./a"), ValueError, "./a", "the same file"),
        (lambda: fs.remove("no"), FileNotFoundError, "no", "cannot remove no"),
    ],
)
def test_error_has_the_operation_the_path_and_pythons_class(start, error, path, message):
    Path("a").write_text("text")
    with pytest.raises(error, match=message) as raised:
        sixphase.run(start())
    assert raised.value.filename == path
    assert Path("a").read_text() == "text"


def test_path_with_a_zero_byte_is_refused():
    with pytest.raises(ValueError, match="null byte"):
        sixphase.run(fs.write_file("a\0b", ""))
    assert os.listdir() == []


def test_replacing_keeps_links_and_permissions():
    Path("real").write_text("old")
    os.chmod("real", 0o640)
    os.symlink("real", "link")
    sixphase.run(fs.replace_file("link", "new"))
    assert Path("link").is_symlink()
    assert (Path("real").read_text(), os.stat("real").st_mode & 0o777) == ("new", 0o640)


FULL_DISK = """
import os, subprocess, sixphase
from sixphase import fs

subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", "disk"], check=True)

async def stream():
    async with fs.write_stream("disk/a", "atomic") as file:
        await file.send(bytes(1 << 20))

async def main():
    await fs.write_file("disk/a", "old")
    await fs.write_file("large", bytes(1 << 20))
    replace = fs.replace_file("disk/a", bytes(1 << 20))
    for attempt in (replace, fs.copy("large", "disk/a", "atomic"), stream()):
        try:
            await attempt
        except OSError as error:
            print(error.errno, error.filename, await fs.read_file("disk/a"), os.listdir("disk"))

sixphase.run(main())
"""


def test_full_disk_leaves_a_replaced_file_whole():
    os.mkdir("disk")
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", FULL_DISK]
    assert (
        subprocess.check_output(command, text=True) == f"{errno.ENOSPC} disk/a b'old' ['a']\n" * 3
    )


def test_directories_and_stat():
    odd = os.fsdecode(b"\xff")

    async def main():
        await fs.mkdir("a/b", recursive=True)
        await fs.write_file("a/f", "text")
        await fs.rename("a/f", f"a/{odd}")
        os.symlink(odd, "a/link")
        assert await fs.scandir("a") == [("b", "directory"), ("link", "link"), (odd, "file")]
        assert (await fs.stat("a/link", follow_symlinks=False)).type == "link"
        info = os.stat("a/link")
        times = info.st_atime_ns, info.st_mtime_ns, info.st_ctime_ns
        rest = info.st_uid, info.st_gid, 1, info.st_ino, info.st_dev
        assert await fs.stat("a/link") == ("file", info.st_mode, 4, *times, *rest)
        await fs.remove("a", recursive=True)
        await fs.remove("a", missing_ok=True)
        assert await fs.readdir() == []

    sixphase.run(main())


def test_open_file_keeps_the_order_of_concurrent_writes():
    lines = [f"{number}\n".encode() for number in range(500)]

    async def main():
        async with fs.open("a", "w+b") as file:
            await asyncio.gather(*map(file.write, lines))
            assert await file.read() == b""
            assert await file.read(10**12, 0) == b"".join(lines)
            await file.truncate(3)
            await file.write("x", 1)
            await file.sync()
            assert (await file.stat()).size == 3
        with pytest.raises(RuntimeError, match="closed"):
            await file.read()
        file = await fs.open("a")
        assert [await file.read(2), await file.read(2)] == [b"0x", b"1"]
        with pytest.raises(OSError, match="cannot write a: bad file descriptor"):
            await file.write("y")

    sixphase.run(main())


def test_cancelled_opens_and_forgotten_files_leave_no_descriptor():
    Path("a").touch()

    async def main():
        before = len(os.listdir("/proc/self/fd"))
        for turns in range(200):
            task = asyncio.ensure_future(fs.open("a"))
            for _ in range(turns % 8):
                await asyncio.sleep(0)
            task.cancel()
        del task
        while len(os.listdir("/proc/self/fd")) > before:
            await asyncio.sleep(0.001)

    sixphase.run(asyncio.wait_for(main(), 60))


def test_named_pipe_is_waited_for_and_the_wait_can_be_cancelled():
    os.mkfifo("pipe")
    data = random.Random(1).randbytes(300000)

    async def main():
        reading = asyncio.create_task(fs.read_file("pipe"))
        while not pool.current().metrics().running:
            await asyncio.sleep(0.001)
        reading.cancel()
        while pool.current().metrics().running:
            await asyncio.sleep(0.001)
        return await asyncio.gather(fs.write_file("pipe", data), fs.read_file("pipe"))

    assert sixphase.run(main()) == [None, data]


def test_streams():
    data = random.Random(1).randbytes(1 << 20)

    async def main():
        async with fs.write_stream("a") as file:
            for start in range(0, len(data), 1000):
                await file.send(data[start : start + 1000])
        assert Path("a").read_bytes() == data
        assert b"".join([chunk async for chunk in fs.read_stream("a")]) == data
        assert await fs.read_stream("a", start=5, length=3).read_all() == data[5:8]
        with pytest.raises(FileNotFoundError):
            await fs.read_stream("no").read()
        with pytest.raises(FileNotFoundError):
            async with fs.write_stream("no/a") as file:
                file.write("lost")

    sixphase.run(main())


async def changes_until(watch, *wanted):
    seen = []
    while wanted not in seen:
        seen.append(await anext(watch))
    return seen


def test_recursive_watch_sees_into_new_directories_until_its_root_goes():
    os.mkdir("root")

    async def main():
        async with fs.watch("root", recursive=True) as watch:
            os.makedirs("root/a/b/c")
            Path("root/a/b/c/f").touch()
            await changes_until(watch, "created", "a/b/c/f")
            Path("root/a/b/c/f").write_text("text")
            await changes_until(watch, "modified", "a/b/c/f")
            shutil.rmtree("root")
            return [change.name async for change in watch if change.kind == "removed"]

    assert sixphase.run(main()) == ["a/b/c/f", "a/b/c", "a/b", "a", ""]


def test_watched_file_is_followed_across_replacement():
    Path("a").touch()

    async def main():
        watch = await fs.watch("a")
        await fs.replace_file("a", "new")
        await fs.write_file("other", "text")
        await fs.append_file("a", "er")
        assert await changes_until(watch, "modified", "a") == [("created", "a"), ("modified", "a")]
        with pytest.raises(FileNotFoundError, match="cannot watch no"):
            await fs.watch("no")

    sixphase.run(main())


def test_watch_as_an_emitter_says_when_changes_are_lost():
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    Path("0").touch()
    Path("1").touch()
    kinds = set()

    def changed(kind, name):
        kinds.add(kind)
        if kind == "overflow":
            watch.close()

    watch = fs.watch(".").on("change", changed)
    watch.on("ready", lambda: [os.utime(str(i % 2)) for i in range(limit + 1)])
    sixphase.run()
    assert kinds == {"modified", "overflow"}
