"""Cryptography, against the RFCs' vectors, hashlib and Node."""

import asyncio
import hashlib
import hmac
import random
import subprocess

import pytest

import sixphase
from sixphase import crypto

unhex = bytes.fromhex

ALGORITHMS = sorted(hashlib.algorithms_guaranteed - {"shake_128", "shake_256"})


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_hash_hmac_and_pbkdf2_match_hashlib(algorithm):
    source = random.Random(algorithm)
    block = hashlib.new(algorithm).block_size

    async def main():
        for key_size, size in [(0, 0), (1, 1), (block, 4096), (block + 1, 20000), (7, 1100000)]:
            key, data = source.randbytes(key_size), source.randbytes(size)
            plain, keyed = hashlib.new(algorithm, data).digest(), hmac.digest(key, data, algorithm)
            assert await crypto.hash(data, algorithm) == plain
            assert await crypto.hmac(key, bytearray(data), algorithm) == keyed
            cut = source.randint(0, size)
            assert crypto.Hasher(algorithm).update(data[:cut]).update(data[cut:]).digest() == plain
            assert crypto.Hasher(algorithm, key=key).update(data).hexdigest() == keyed.hex()
            rounds, length = source.randint(1, 9), source.randint(1, 200)
            expected = hashlib.pbkdf2_hmac(algorithm, key, data[:99], rounds, length)
            assert await crypto.pbkdf2(key, data[:99], rounds, length, algorithm) == expected

    sixphase.run(main())


VECTORS = {
    "RFC 4231, case 2": (
        lambda: crypto.hmac("Jefe", "what do ya want for nothing?"),
        "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
    ),
    "RFC 6070, with zero bytes": (
        lambda: crypto.pbkdf2("pass\0word", "sa\0lt", 4096, 16, "sha1"),
        "56fa6aa75548099dcc37d7f03425e0c3",
    ),
    "RFC 7914, PBKDF2": (
        lambda: crypto.pbkdf2("passwd", "salt", 1, 16),
        "55ac046e56e3089fec1691c22544b605",
    ),
    "RFC 7914, scrypt": (
        lambda: crypto.scrypt("password", "NaCl", 32, n=1024, r=8, p=16),
        "fdbabe1c9d3472007856e7190d01e9fe7c6ad7cbc8237830e77376634b373162",
    ),
    "RFC 5869, case 1": (
        lambda: crypto.hkdf(b"\x0b" * 22, bytes(range(13)), bytes(range(0xF0, 0xFA)), 42),
        "3cb25f25faacd57a90434f64d0362f2a2d2d0a90cf1a5a4c5db02d56ecc4c5bf34007208d5b887185865",
    ),
    "GCM specification, case 2": (
        lambda: crypto.encrypt(bytes(16), bytes(12), bytes(16), cipher="aes-128-gcm"),
        "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf",
    ),
}


@pytest.mark.parametrize("name", VECTORS)
def test_published_vector(name):
    start, expected = VECTORS[name]
    assert sixphase.run(start()).hex() == expected


def test_chacha20_poly1305_gives_the_tag_of_rfc_8439():
    text = (
        "Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the "
        "future, sunscreen would be it."
    )
    key, nonce = bytes(range(0x80, 0xA0)), unhex("070000004041424344454647")
    associated = unhex("50515253c0c1c2c3c4c5c6c7")
    sealed = sixphase.run(crypto.encrypt(key, nonce, text, associated, cipher="chacha20-poly1305"))
    assert sealed[-16:].hex() == "1ae10b594f09e26a7e902ecbd0600691"


@pytest.mark.parametrize(
    ("cipher", "key_size", "nonce_size"),
    [("aes-192-gcm", 24, 16), ("aes-256-gcm", 32, 12), ("chacha20-poly1305", 32, 12)],
)
def test_ciphers_match_node_and_refuse_a_changed_message(cipher, key_size, nonce_size):
    key, nonce, data = "k" * key_size, "n" * nonce_size, random.Random(1).randbytes(2500001)
    script = f"""
        const cipher = crypto.createCipheriv("{cipher}", "{key}", "{nonce}", {{authTagLength: 16}});
        const text = cipher.setAAD(Buffer.from("head")).update(fs.readFileSync(0));
        process.stdout.write(Buffer.concat([text, cipher.final(), cipher.getAuthTag()]));
    """
    sealed = subprocess.check_output(["node", "-e", script], input=data)

    async def main():
        assert await crypto.encrypt(key, nonce, data, "head", cipher=cipher) == sealed
        assert await crypto.decrypt(key, nonce, sealed, "head", cipher=cipher) == data
        for text, associated in [(sealed, "other"), (sealed[:-1], "head"), (b"", "head")]:
            with pytest.raises(sixphase.Error, match="authentication failed"):
                await crypto.decrypt(key, nonce, text, associated, cipher=cipher)

    sixphase.run(main())


def test_random_bytes_fill_their_whole_length():
    async def main():
        return await asyncio.gather(*map(crypto.random_bytes, [0, 16, 16, 3000000]))

    empty, first, second, large = sixphase.run(main())
    assert (empty, len(first), len(large)) == (b"", 16, 3000000)
    assert first != second
    assert len(set(large[-20000:])) == 256


def test_compare_digest():
    assert crypto.compare_digest(b"abc", "abc")
    assert not crypto.compare_digest(b"abc", b"abd")
    assert not crypto.compare_digest(b"abc", b"ab")


@pytest.mark.parametrize(
    ("start", "error", "message"),
    [
        (lambda: crypto.hash(b"", "sha257"), sixphase.Error, "sha257: no such algorithm"),
        (lambda: crypto.hash(b"", "shake128"), sixphase.Error, "no such algorithm"),
        (lambda: crypto.Hasher("sha257"), sixphase.Error, "sha257: no such algorithm"),
        (lambda: crypto.hmac(None, b""), TypeError, "not None"),
        (lambda: crypto.pbkdf2("p", "s", 0, 32), ValueError, "iterations"),
        (lambda: crypto.pbkdf2("p", "s", 1, -1), ValueError, "length"),
        (lambda: crypto.scrypt("p", "s", n=1000), ValueError, "power of two"),
        (lambda: crypto.scrypt("p", "s", n=2**30), sixphase.Error, "more memory"),
        (lambda: crypto.hkdf("k", "", "", 255 * 32 + 1), ValueError, "255 digests"),
        (lambda: crypto.encrypt(bytes(16), bytes(12), b""), ValueError, "key must be 32 bytes"),
    ],
)
def test_bad_input_is_named(start, error, message):
    with pytest.raises(error, match=message):
        sixphase.run(start())
