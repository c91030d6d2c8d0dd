package sixphase

// Hashes, key derivation, random bytes and authenticated encryption.

import (
	"cmp"
	"context"
	"math"
	"runtime"

	raw "sixphase/internal/generated"
)

// Hash hashes data with any of OpenSSL's algorithms of a fixed size, such as "sha256", "sha3-256"
// or "blake2b". An unknown one gives [errors.ErrUnsupported].
func (l *Loop) Hash(ctx context.Context, algorithm string, data []byte) ([]byte, error) {
	return l.produce(ctx, "hash with", algorithm, func(user uint64, id *uint64) int32 {
		return raw.CryptoHash(l.object, algorithm, data, false, user, id)
	})
}

// HMAC computes the HMAC of data.
func (l *Loop) HMAC(ctx context.Context, algorithm string, key, data []byte) ([]byte, error) {
	return l.produce(ctx, "hash with", algorithm, func(user uint64, id *uint64) int32 {
		return raw.CryptoHmac(l.object, algorithm, key, data, false, user, id)
	})
}

// A Hasher is a hash or an HMAC that is fed piece by piece, on the calling goroutine.
type Hasher struct{ object pointer }

func newHasher(algorithm string, construct func(out *pointer) int32) (*Hasher, error) {
	var object pointer
	if status := construct(&object); status < 0 {
		return nil, failure(status, "hash with", algorithm)
	}
	h := &Hasher{object}
	own(h, object)
	return h, nil
}

// NewHash starts a hash.
func NewHash(algorithm string) (*Hasher, error) {
	return newHasher(algorithm, func(out *pointer) int32 { return raw.HashNew(algorithm, out) })
}

// NewHMAC starts an HMAC.
func NewHMAC(algorithm string, key []byte) (*Hasher, error) {
	return newHasher(algorithm, func(out *pointer) int32 { return raw.HmacNew(algorithm, key, out) })
}

// Write adds bytes.
func (h *Hasher) Write(p []byte) (int, error) {
	defer runtime.KeepAlive(h)
	if status := raw.HashUpdate(h.object, p); status < 0 {
		return 0, failure(status, "hash", "")
	}
	return len(p), nil
}

// Digest returns the digest of all bytes so far. More may follow.
func (h *Hasher) Digest() ([]byte, error) {
	defer runtime.KeepAlive(h)
	var buffer pointer
	if status := raw.HashDigest(h.object, &buffer); status < 0 {
		return nil, failure(status, "hash", "")
	}
	return takeBuffer(buffer), nil
}

// count makes a negative number 0, which the library refuses, and not an enormous one.
func count(n int) uint64 { return uint64(max(n, 0)) }

// PBKDF2 derives length bytes, from 1 to 1 MiB (RFC 8018).
func (l *Loop) PBKDF2(ctx context.Context, algorithm string, password, salt []byte, iterations, length int) ([]byte, error) {
	return l.produce(ctx, "derive", "a key", func(user uint64, id *uint64) int32 {
		return raw.CryptoPbkdf2(l.object, algorithm, password, salt, count(iterations), count(length), user, id)
	})
}

// ScryptOptions are the parameters of [Loop.Scrypt]. Zero is the default.
type ScryptOptions struct {
	Cost        int // N, a power of two: 16,384.
	BlockSize   int // r: 8.
	Parallelism int // p: 1.
	MaxMemory   int // Bytes past which it fails with ErrLimit: 256 MiB.
}

// Scrypt derives length bytes, from 1 to 1 MiB (RFC 7914).
func (l *Loop) Scrypt(ctx context.Context, password, salt []byte, length int, o ScryptOptions) ([]byte, error) {
	small := func(n int) uint32 { return uint32(min(count(n), math.MaxUint32)) }
	return l.produce(ctx, "derive", "a key", func(user uint64, id *uint64) int32 {
		return raw.CryptoScrypt(l.object, password, salt, count(cmp.Or(o.Cost, 16384)), small(cmp.Or(o.BlockSize, 8)),
			small(cmp.Or(o.Parallelism, 1)), count(cmp.Or(o.MaxMemory, 256<<20)), count(length), user, id)
	})
}

// HKDF derives length bytes, at most 255 digests (RFC 5869). info is at most 1 KiB.
func (l *Loop) HKDF(ctx context.Context, algorithm string, key, salt, info []byte, length int) ([]byte, error) {
	return l.produce(ctx, "derive", "a key", func(user uint64, id *uint64) int32 {
		return raw.CryptoHkdf(l.object, algorithm, key, salt, info, count(length), user, id)
	})
}

// RandomBytes makes length bytes, at most 1 GiB, that are random enough for keys.
func (l *Loop) RandomBytes(ctx context.Context, length int) ([]byte, error) {
	return l.produce(ctx, "make", "random bytes", func(user uint64, id *uint64) int32 {
		return raw.CryptoRandomBytes(l.object, uint64(length), user, id)
	})
}

// Encrypt returns the ciphertext of data and a 16-byte tag, which also covers associated.
//
// The ciphers are "aes-128-gcm", "aes-192-gcm", "aes-256-gcm" and "chacha20-poly1305". The nonce is
// 12 bytes (for AES, 8 to 128), and must never be used twice with one key.
func (l *Loop) Encrypt(ctx context.Context, cipher string, key, nonce, data, associated []byte) ([]byte, error) {
	return l.produce(ctx, "encrypt with", cipher, func(user uint64, id *uint64) int32 {
		return raw.CryptoEncrypt(l.object, cipher, key, nonce, associated, data, false, user, id)
	})
}

// Decrypt undoes [Loop.Encrypt]. If anything differs, it fails with [ErrAuth].
func (l *Loop) Decrypt(ctx context.Context, cipher string, key, nonce, data, associated []byte) ([]byte, error) {
	return l.produce(ctx, "decrypt with", cipher, func(user uint64, id *uint64) int32 {
		return raw.CryptoDecrypt(l.object, cipher, key, nonce, associated, data, false, user, id)
	})
}

// ConstantTimeEqual compares bytes in a time that tells only their sizes.
func ConstantTimeEqual(a, b []byte) bool { return raw.CryptoConstantTimeEqual(a, b) > 0 }
