package sixphase

// Compression, on the thread pool.

import (
	"cmp"
	"context"

	raw "sixphase/internal/generated"
)

// A Format is a wrapping of compressed data.
type Format int32

const (
	Gzip       Format = raw.ZLIB_GZIP    // RFC 1952, as compress/gzip.
	Deflate    Format = raw.ZLIB_DEFLATE // RFC 1950, as compress/zlib, and as HTTP and Node name it.
	RawDeflate Format = raw.ZLIB_RAW     // RFC 1951, as compress/flate.
)

const (
	// DefaultLevel is level 6 of 0 to 9.
	DefaultLevel = -1
	// DefaultInflateLimit is what a limit of 0 stands for when decompressing.
	DefaultInflateLimit = 256 << 20
)

func inflateLimit(limit int64) uint64 { return uint64(cmp.Or(limit, DefaultInflateLimit)) }

// Compress compresses data at a level from 0 to 9, or [DefaultLevel].
func (l *Loop) Compress(ctx context.Context, format Format, level int, data []byte) ([]byte, error) {
	return l.produce(ctx, "compress", "", func(user uint64, id *uint64) int32 {
		return raw.ZlibCompress(l.object, int32(format), narrow(level), data, false, user, id)
	})
}

// Decompress fails with [ErrCorrupt], [ErrTruncated], or [ErrLimit] for more than limit bytes. A
// limit of 0 is [DefaultInflateLimit], and a negative one is none.
func (l *Loop) Decompress(ctx context.Context, format Format, limit int64, data []byte) ([]byte, error) {
	return l.produce(ctx, "decompress", "", func(user uint64, id *uint64) int32 {
		return raw.ZlibDecompress(l.object, int32(format), inflateLimit(limit), data, false, user, id)
	})
}

// A Compressor is a stream that gives out, compressed, what is written to it. Read it while
// writing, and end its input with CloseWrite.
type Compressor struct{ *Stream }

// NewCompressor makes one, with a level as for [Loop.Compress].
func (l *Loop) NewCompressor(format Format, level int) (*Compressor, error) {
	s, err := create(l, "compress", "", func(out *pointer) int32 {
		return raw.ZlibCompressStream(l.object, int32(format), narrow(level), out)
	}, l.streamOfKind(transformer))
	if err != nil {
		return nil, err
	}
	return &Compressor{s}, nil
}

// Flush makes it give out all that was written so far, in a form that can be read.
func (c *Compressor) Flush() error {
	return c.do("flush", "a compressor", func() int32 { return raw.ZlibFlush(c.object) })
}

// NewDecompressor makes a stream that gives out, decompressed, what is written to it. It fails as
// [Loop.Decompress] does. Only [io.EOF] vouches for the bytes that came before.
func (l *Loop) NewDecompressor(format Format, limit int64) (*Stream, error) {
	return create(l, "decompress", "", func(out *pointer) int32 {
		return raw.ZlibDecompressStream(l.object, int32(format), inflateLimit(limit), out)
	}, l.streamOfKind(transformer))
}
