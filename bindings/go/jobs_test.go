package sixphase

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"syscall"
	"testing"
	"testing/iotest"
	"time"
)

func TestFilesAndDirectories(t *testing.T) {
	l, ctx := testLoop(t)
	t.Chdir(t.TempDir())
	ok(t, l.MkdirAll(ctx, "a/b", 0o700))
	is(t, l.Mkdir(ctx, "a", 0o700), fs.ErrExist)
	ok(t, l.WriteFile(ctx, "a/f", []byte("one"), Atomic, 0o600))
	ok(t, WriteFile("a/f", []byte(" two"), Append, 0))
	is(t, WriteFile("a/f", nil, Exclusive, 0), fs.ErrExist)
	ok(t, l.CopyFile(ctx, "a/f", "a/g", Exclusive))
	ok(t, l.Rename(ctx, "a/g", "a/h"))
	ok(t, os.Symlink("f", "a/link"))
	equal(t, string(must(l.ReadFile(ctx, "a/h"))), "one two")
	equal(t, string(must(ReadFile("a/link", 7))), "one two")
	is(t, errOf(l.ReadFileLimit(ctx, "a/f", 6)), syscall.EFBIG)
	equal(t, must(l.ReadDir(ctx, "a")), []DirEntry{{"b", fs.ModeDir}, {"f", 0}, {"h", 0}, {"link", fs.ModeSymlink}})
	for _, path := range []string{"a/b", "a/f", "a/link", "/dev/null"} {
		equal(t, fs.FormatFileInfo(must(l.Lstat(ctx, path))), fs.FormatFileInfo(must(os.Lstat(path))))
		equal(t, fs.FormatFileInfo(must(l.Stat(ctx, path))), fs.FormatFileInfo(must(os.Stat(path))))
	}
	is(t, l.Remove(ctx, "a\x00/f"), ErrInvalid)
	is(t, l.Remove(ctx, "a"), syscall.ENOTEMPTY)
	ok(t, l.RemoveTree(ctx, "a"))
	var detail *Error
	if err := errOf(l.ReadFile(ctx, "a/f")); !errors.As(err, &detail) || !errors.Is(err, fs.ErrNotExist) {
		t.Fatal("got ", err)
	}
	equal(t, []string{detail.Subject, detail.Code.Name()}, []string{"a/f", "ENOENT"})
}

func TestAnOpenFileKeepsToTheInterfacesOfIO(t *testing.T) {
	l, ctx := testLoop(t)
	f := must(l.OpenFile(ctx, t.TempDir()+"/f", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600))
	must(f.WriteAt([]byte("0123456789"), 0))
	ok(t, f.Truncate(ctx, 8))
	ok(t, f.Sync(ctx))
	ok(t, iotest.TestReader(f, []byte("01234567")))
	must(f.Write([]byte("89")))
	equal(t, must(f.Stat(ctx)).Size(), 10)
	is(t, errOf(f.ReadAt(make([]byte, 1), -1)), ErrRange)
	ok(t, f.Close())
	is(t, errOf(f.Write([]byte("x"))), fs.ErrClosed)
}

func TestAFileIsPipedThroughACompressor(t *testing.T) {
	l, ctx := testLoop(t)
	t.Chdir(t.TempDir())
	data := noise(1 << 20)
	ok(t, os.WriteFile("in", data, 0o600))
	compressor, out := must(l.NewCompressor(Gzip, 1)), must(l.WriteStream("out", Atomic, 0o600))
	go compressor.Pipe(ctx, must(l.ReadStream("in", 10, -1)))
	must(io.Copy(out, compressor))
	ok(t, out.Close())
	sameBytes(t, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile("out"))))))), data[10:])

	aborted := must(l.WriteStream("in", Atomic, 0o600))
	must(aborted.Write([]byte("partial")))
	ok(t, aborted.Abort())
	ok(t, aborted.WaitClosed(ctx))
	sameBytes(t, must(os.ReadFile("in")), data)
	is(t, must(l.WriteStream("no/such", Truncate, 0o600)).Close(), fs.ErrNotExist)
	is(t, errOf(io.ReadAll(must(l.ReadStream("none", 0, -1)))), fs.ErrNotExist)
}

func TestAWatchReportsChanges(t *testing.T) {
	l, ctx := testLoop(t)
	folder := t.TempDir()
	w := must(l.Watch(ctx, folder, true))
	ok(t, os.Mkdir(folder+"/new", 0o700))
	equal(t, must(w.Next(ctx)), Change{Created, "new"})
	is(t, errOf(l.Watch(ctx, folder+"/no/such", false)), fs.ErrNotExist)
}

func TestCompression(t *testing.T) {
	l, ctx := testLoop(t)
	data := bytes.Repeat([]byte("sixphase "), 50000)
	packed := must(l.Compress(ctx, Deflate, DefaultLevel, data))
	sameBytes(t, must(io.ReadAll(must(zlib.NewReader(bytes.NewReader(packed))))), data)
	sameBytes(t, must(l.Decompress(ctx, Deflate, 0, packed)), data)
	is(t, errOf(l.Decompress(ctx, Deflate, 100, packed)), ErrLimit)
	is(t, errOf(l.Decompress(ctx, Deflate, -1, packed[:50])), io.ErrUnexpectedEOF)
	is(t, errOf(l.Decompress(ctx, Gzip, 0, packed)), ErrCorrupt)
	is(t, errOf(l.Compress(ctx, Gzip, 1<<32, nil)), ErrRange)

	compressor, decompressor := must(l.NewCompressor(RawDeflate, 6)), must(l.NewDecompressor(RawDeflate, 0))
	go decompressor.Pipe(ctx, compressor.Stream)
	must(compressor.Write([]byte("so far")))
	ok(t, compressor.Flush())
	part := make([]byte, 6)
	must(io.ReadFull(decompressor, part))
	equal(t, string(part), "so far")
}

func TestCryptoAgreesWithTheStandardLibrary(t *testing.T) {
	l, ctx := testLoop(t)
	key, nonce, data := noise(32), noise(12), noise(100_000)
	digest, mac := sha256.Sum256(data), hmac.New(sha256.New, key)
	mac.Write(data)
	sameBytes(t, must(l.Hash(ctx, "SHA-256", data)), digest[:])
	sameBytes(t, must(l.HMAC(ctx, "sha256", key, data)), mac.Sum(nil))
	for hasher, want := range map[*Hasher][]byte{must(NewHash("sha256")): digest[:], must(NewHMAC("sha256", key)): mac.Sum(nil)} {
		must(io.Copy(hasher, iotest.HalfReader(bytes.NewReader(data))))
		equal(t, ConstantTimeEqual(must(hasher.Digest()), want), true)
	}
	equal(t, ConstantTimeEqual(key, nonce), false)
	sameBytes(t, must(l.PBKDF2(ctx, "sha256", key, nonce, 10, 40)), must(pbkdf2.Key(sha256.New, string(key), nonce, 10, 40)))
	sameBytes(t, must(l.HKDF(ctx, "sha256", key, nonce, []byte("i"), 40)), must(hkdf.Key(sha256.New, key, nonce, "i", 40)))
	// The first vector of RFC 7914.
	equal(t, hex.EncodeToString(must(l.Scrypt(ctx, nil, nil, 8, ScryptOptions{Cost: 16, BlockSize: 1}))), "77d6576238657b20")
	sealed := must(l.Encrypt(ctx, "aes-256-gcm", key, nonce, data, []byte("a")))
	sameBytes(t, sealed, must(cipher.NewGCM(must(aes.NewCipher(key)))).Seal(nil, nonce, data, []byte("a")))
	sameBytes(t, must(l.Decrypt(ctx, "aes-256-gcm", key, nonce, sealed, []byte("a"))), data)
	is(t, errOf(l.Decrypt(ctx, "aes-256-gcm", key, nonce, sealed, nil)), ErrAuth)
	is(t, errOf(l.Hash(ctx, "none", nil)), errors.ErrUnsupported)
	equal(t, bytes.Equal(must(l.RandomBytes(ctx, 16)), must(l.RandomBytes(ctx, 16))), false)
	equal(t, errOf(l.RandomBytes(ctx, -1)) != nil, true)
}

func TestAContextCancelsAJobThatHasBegun(t *testing.T) {
	l, ctx := testLoop(t)
	pool := must(l.Pool())
	cancelled, cancel := context.WithCancel(ctx)
	go func() {
		for pool.Metrics(LaneCPU).Running == 0 {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	is(t, errOf(l.PBKDF2(cancelled, "sha512", []byte("p"), []byte("s"), 1<<30, 64)), context.Canceled)
	ok(t, l.Run(ctx))
}

func TestUserWorkOnASharedPool(t *testing.T) {
	l, ctx := testLoop(t)
	pool := must(NewPool())
	ok(t, errors.Join(pool.SetSize(1), pool.SetMaxQueued(1), l.SetPool(pool)))
	equal(t, [2]int{pool.Size(), pool.MaxQueued()}, [2]int{1, 1})
	is(t, pool.SetSize(-1), ErrRange)
	is(t, l.Submit(ctx, func(context.Context) error { return io.EOF }), io.EOF)
	is(t, l.Submit(ctx, func(context.Context) error { panic(io.EOF) }), ErrCallback)

	cancelled, cancel := context.WithCancel(ctx)
	began := make(chan struct{})
	done := func(err error) { is(t, err, context.Canceled) }
	ok(t, l.Queue(cancelled, func(ctx context.Context) error { close(began); <-ctx.Done(); return ctx.Err() }, done))
	receive(t, began)
	unwanted := func(context.Context) error { t.Error("cancelled work ran"); return nil }
	ok(t, l.Queue(cancelled, unwanted, done))
	is(t, l.Queue(cancelled, unwanted, done), ErrLimit)
	cancel()
	ok(t, l.Run(ctx))
	equal(t, pool.Metrics(AllLanes).Refused, 1)
}

// nameServer answers each question with the record data of its type, or else not at all.
func nameServer(t *testing.T, data map[RecordType]string) string {
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { socket.Close() })
	go func() {
		for query := make([]byte, 512); ; {
			_, from, err := socket.ReadFrom(query)
			if err != nil {
				return
			}
			end := 12 + bytes.IndexByte(query[12:], 0) + 5
			if record, found := data[RecordType(query[end-3])]; found {
				answer := append(query[:2:2], 0x81, 0x80, 0, 1, 0, 1, 0, 0, 0, 0)
				answer = append(append(answer, query[12:end]...), 0xc0, 12, 0, query[end-3], 0, 1, 0, 0, 0, 60, 0, byte(len(record)))
				socket.WriteTo(append(answer, record...), from)
			}
		}
	}()
	return socket.LocalAddr().String()
}

func TestAResolverGivesEachTypeItsFields(t *testing.T) {
	l, ctx := testLoop(t)
	const name = "\x01b\x04test\x00"
	r := must(l.NewResolver(nameServer(t, map[RecordType]string{
		TypeA: "\x7f\x00\x00\x09", TypeMX: "\x00\x05" + name, TypeSRV: "\x00\x01\x00\x02\x00\x03" + name,
		TypeTXT: "\x01x\x02yz", TypeNS: name,
	})))
	for kind, want := range map[RecordType]Record{
		TypeA: {Addr: netip.MustParseAddr("127.0.0.9")}, TypeMX: {Priority: 5, Name: "b.test"},
		TypeSRV: {Priority: 1, Weight: 2, Port: 3, Name: "b.test"}, TypeTXT: {Text: []string{"x", "yz"}}, TypeNS: {Name: "b.test"},
	} {
		want.TTL = time.Minute
		equal(t, must(r.Resolve(ctx, "a.test", kind)), []Record{want})
	}
	ok(t, r.SetTimeout(10*time.Millisecond))
	is(t, errOf(r.Resolve(ctx, "a.test", TypeAAAA)), syscall.ETIMEDOUT)
	is(t, r.SetServers("a name"), ErrInvalid)
	equal(t, must(l.LookupHost(ctx, "ip4", "127.0.0.1")), []netip.Addr{netip.MustParseAddr("127.0.0.1")})
}
