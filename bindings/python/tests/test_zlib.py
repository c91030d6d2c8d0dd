"""Compression, against gzip, Node and Python's zlib."""

import gzip
import random
import subprocess
import zlib as python_zlib

import pytest

import sixphase
from sixphase import fs, zlib
from sixphase.pipe import pipeline

WORDS = [bytes([97 + i % 26]) * (1 + i % 7) + b" " for i in range(200)]
TEXT = b"".join(random.Random(1).choices(WORDS, k=300000))

FORMATS = {
    "gzip": (zlib.gzip, zlib.gunzip, 31, "gunzipSync", "gzipSync"),
    "deflate": (zlib.deflate, zlib.inflate, 15, "inflateSync", "deflateSync"),
    "raw": (zlib.deflate_raw, zlib.inflate_raw, -15, "inflateRawSync", "deflateRawSync"),
}


@pytest.mark.parametrize("format", FORMATS)
def test_node_reads_ours_and_we_read_nodes(format):
    compress, decompress, _, undo, redo = FORMATS[format]
    script = f"process.stdout.write(zlib.{redo}(zlib.{undo}(fs.readFileSync(0))))"
    repacked = subprocess.check_output(["node", "-e", script], input=sixphase.run(compress(TEXT)))
    assert sixphase.run(decompress(repacked)) == TEXT


@pytest.mark.parametrize("format", FORMATS)
def test_every_size_and_level_round_trips_with_python(format):
    compress, decompress, bits, *_ = FORMATS[format]
    source = random.Random(format)

    async def main():
        for _ in range(150):
            size = source.randrange(2 ** source.randrange(17))
            data = source.choice([TEXT[:size], bytes(size), source.randbytes(size)])
            packed = await compress(data, source.randrange(10))
            assert python_zlib.decompress(packed, bits) == data
            assert await decompress(packed, max_size=size) == data

    sixphase.run(main())


def test_files_pass_through_streams_and_the_gzip_command(tmp_path):
    plain, packed, again = (tmp_path / name for name in ("plain", "packed.gz", "again"))
    plain.write_bytes(TEXT)
    sixphase.run(pipeline(fs.read_stream(plain), zlib.compress_stream(), fs.write_stream(packed)))
    assert subprocess.check_output(["gzip", "-dc", packed]) == TEXT
    packed.write_bytes(subprocess.check_output(["gzip", "-c", plain, plain]) + bytes(100))
    sixphase.run(pipeline(fs.read_stream(packed), zlib.decompress_stream(), fs.write_stream(again)))
    assert again.read_bytes() == sixphase.run(zlib.gunzip(packed.read_bytes())) == TEXT * 2


def test_flush_makes_each_message_readable_at_once():
    async def main():
        compressor, reader = zlib.compress_stream(), python_zlib.decompressobj(31)
        for message in (b"first", TEXT, b"last"):
            compressor.write(message)
            compressor.flush()
            got = b""
            while len(got) < len(message):
                got += reader.decompress(await compressor.read())
            assert got == message

    sixphase.run(main())


PACKED = gzip.compress(TEXT, 1)


@pytest.mark.parametrize(
    ("data", "max_size", "code"),
    [
        (b"", None, "ETRUNCATED"),
        (PACKED[:-1], None, "ETRUNCATED"),
        (PACKED[:-8] + bytes(4) + PACKED[-4:], None, "ECORRUPT"),
        (PACKED + b"more", None, "ECORRUPT"),
        (PACKED, len(TEXT) - 1, "ELIMIT"),
    ],
    ids=["empty", "cut", "checksum", "trailing", "large"],
)
def test_damaged_data_is_never_a_partial_success(tmp_path, data, max_size, code):
    (tmp_path / "in").write_bytes(data)
    (tmp_path / "out").write_bytes(b"old")

    async def streamed():
        await pipeline(
            fs.read_stream(tmp_path / "in"),
            zlib.decompress_stream(max_size=max_size),
            fs.write_stream(tmp_path / "out", "atomic"),
        )

    for attempt in (zlib.gunzip(data, max_size=max_size), streamed()):
        with pytest.raises(sixphase.Error, match="cannot decompress gzip data") as raised:
            sixphase.run(attempt)
        assert raised.value.code == code
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]
    assert (tmp_path / "out").read_bytes() == b"old"


def test_bad_level_and_format_are_named():
    with pytest.raises(ValueError, match="level must be"):
        sixphase.run(zlib.gzip(b"", 10))
    with pytest.raises(ValueError, match="the formats are"):
        zlib.decompress_stream("zip")


@pytest.mark.parametrize("mebibytes", [48, pytest.param(1024, marks=pytest.mark.slow)])
def test_large_file_streams_through_gzip_in_little_memory(tmp_path, run_script, mebibytes):
    plain, packed = tmp_path / "plain", tmp_path / "packed"
    block = random.Random(1).randbytes(1 << 16) + TEXT[: 3 << 16] + bytes(3 << 18)
    with plain.open("wb") as file:
        file.writelines([block] * mebibytes)
    result = run_script(f"""
        import sixphase
        from sixphase import fs, zlib
        from sixphase.pipe import pipeline

        def kilobytes(field):
            return int(fs.read_file_sync("/proc/self/status", "ascii").split(field)[1].split()[0])

        async def main():
            before = kilobytes("VmRSS:")
            source, sink = fs.read_stream("{plain}"), fs.write_stream("{packed}")
            await pipeline(source, zlib.compress_stream(level=1), sink)
            source, sink = fs.read_stream("{packed}"), fs.write_stream("/dev/null")
            size = await pipeline(source, zlib.decompress_stream(), sink)
            print(size, kilobytes("VmHWM:") - before)

        sixphase.run(main())
    """)
    plain.unlink()
    packed.unlink()
    size, added = map(int, result.stdout.split())
    assert size == mebibytes << 20
    assert added < 16 * 1024
