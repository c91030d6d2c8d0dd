package sixphase

import (
	"context"
	"io"
	"io/fs"
	"os"

	raw "sixphase/internal/generated"
)

// The most that one job reads or writes.
const maxFileJobBytes = 16 << 20

// A File is an open file, whose jobs run one at a time. It is an [io.ReadWriteCloser], an
// [io.ReaderAt] and an [io.WriterAt].
type File struct {
	handle Handle
	path   string
}

var openFlags = map[int]uint32{
	os.O_CREATE: raw.OPEN_CREATE, os.O_TRUNC: raw.OPEN_TRUNCATE,
	os.O_APPEND: raw.OPEN_APPEND, os.O_EXCL: raw.OPEN_EXCLUSIVE,
}

// OpenFile opens a file with flags such as [os.O_RDONLY], as [os.OpenFile] does, but for
// [os.O_SYNC]: see [File.Sync].
func (l *Loop) OpenFile(ctx context.Context, path string, flags int, perm fs.FileMode) (*File, error) {
	bits := flag(flags&os.O_WRONLY == 0, raw.OPEN_READ) | flag(flags&(os.O_WRONLY|os.O_RDWR) != 0, raw.OPEN_WRITE)
	for theirs, ours := range openFlags {
		bits |= flag(flags&theirs != 0, ours)
		flags &^= theirs
	}
	if flags&^(os.O_WRONLY|os.O_RDWR) != 0 {
		return nil, explained(ErrInvalid, "open", path, "a flag is not supported")
	}
	return job[*File]{
		op: "open", subject: path,
		start: func(user uint64, id *uint64) int32 {
			return raw.FsOpen(l.object, path, bits, toPermissions(perm), user, id)
		},
		convert: func(result *value) *File {
			f := &File{path: path}
			raw.ObjectRetain(result.data)
			l.adopt(&f.handle, f, result.data)
			return f
		},
		discard: func(f *File) { f.handle.Close() },
	}.run(ctx, l)
}

// Name returns the path that it was opened with.
func (f *File) Name() string { return f.path }

// loop gives a zero File one whose calls fail.
func (f *File) loop() *Loop {
	if f.handle.loop == nil {
		return new(Loop)
	}
	return f.handle.loop
}

// starting adapts a function of the file to a job's start.
func (f *File) starting(call func(file pointer, user uint64, id *uint64) int32) func(uint64, *uint64) int32 {
	return func(user uint64, id *uint64) int32 {
		return f.handle.keepingAlive(func() int32 { return call(f.handle.object, user, id) })
	}
}

func (f *File) read(p []byte, offset int64) (int, error) {
	// The result is copied on the loop, which is safe because this job is never given up.
	n, err := job[int]{
		op: "read", subject: f.path,
		start: f.starting(func(file pointer, user uint64, id *uint64) int32 {
			return raw.FileRead(file, uint64(min(len(p), maxFileJobBytes)), offset, user, id)
		}),
		convert: func(result *value) int { return copy(p, result.view()) },
	}.run(context.Background(), f.loop())
	if err == nil && n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return n, err
}

// Read reads at the file's position.
func (f *File) Read(p []byte) (int, error) { return f.read(p, -1) }

// ReadAt fills p from offset, or says why not.
func (f *File) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, explained(ErrRange, "read", f.path, "the offset is negative")
	}
	for n < len(p) && err == nil {
		var part int
		part, err = f.read(p[n:], offset+int64(n))
		n += part
	}
	return n, err
}

func (f *File) write(p []byte, offset int64) (int, error) {
	err := f.loop().perform(context.Background(), "write", f.path, f.starting(func(file pointer, user uint64, id *uint64) int32 {
		return raw.FileWrite(file, p, false, offset, user, id)
	}))
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// Write writes all of p at the file's position.
func (f *File) Write(p []byte) (int, error) { return f.write(p, -1) }

// WriteAt writes all of p at offset.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, explained(ErrRange, "write", f.path, "the offset is negative")
	}
	return f.write(p, offset)
}

// Stat describes the file.
func (f *File) Stat(ctx context.Context) (*FileInfo, error) {
	return f.loop().stat(ctx, f.path, f.starting(raw.FileStat))
}

// Truncate cuts the file to size bytes, or extends it with zeros.
func (f *File) Truncate(ctx context.Context, size int64) error {
	return f.loop().perform(ctx, "truncate", f.path, f.starting(func(file pointer, user uint64, id *uint64) int32 {
		return raw.FileTruncate(file, uint64(size), user, id)
	}))
}

// Sync waits until what was written is on the disk.
func (f *File) Sync(ctx context.Context) error {
	return f.loop().perform(ctx, "sync", f.path, f.starting(raw.FileSync))
}

// Close closes the file after its earlier jobs.
func (f *File) Close() error {
	return f.loop().perform(context.Background(), "close", f.path, f.starting(raw.FileClose))
}

// Past this many unread changes, a [Watch] drops them for one Overflow.
const maxUnreadChanges = 65536

// A Watch follows a file or a directory until it is closed.
//
// It emits "ready", "change" (kind int, name []byte), "error" and "close". A change that has no
// listener waits for Next.
type Watch struct {
	Handle
	ready  bool
	unread []Change
}

// A Change is what a [Watch] saw. A rename is a removal and a creation.
type Change struct {
	Kind ChangeKind
	// Relative to the directory, and empty for the directory itself. For a file, its own name.
	Name string
}

// A ChangeKind is a kind of [Change].
type ChangeKind int

const (
	Created  ChangeKind = raw.CHANGE_CREATED
	Modified ChangeKind = raw.CHANGE_MODIFIED
	Removed  ChangeKind = raw.CHANGE_REMOVED
	Overflow ChangeKind = raw.CHANGE_OVERFLOW // Changes came faster than they were read.
)

// Watch starts a watch, which with recursive covers all directories below, present and future.
//
// It waits until every change is sure to be reported, but for in a callback, where "ready" tells it.
func (l *Loop) Watch(ctx context.Context, path string, recursive bool) (*Watch, error) {
	mayWait := l.claim != nil && !l.claim.inside()
	w, err := create(l, "watch", path, func(out *pointer) int32 {
		return raw.FsWatch(l.object, path, recursive, out)
	}, func(object pointer) *Watch {
		w := new(Watch)
		if l.adopt(&w.Handle, w, object); mayWait {
			w.handleErrors()
		}
		w.listen("ready", func([]value) { w.ready = true; w.notify() })
		w.listen("change", w.onChange)
		return w
	})
	if err != nil || !mayWait {
		return w, err
	}
	if err := w.until(ctx, nil, "watch", func() error { return notYetIf(!w.ready) }); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Watch) onChange(args []value) {
	switch {
	case w.ListenerCount("change") > 0:
	case len(w.unread) < maxUnreadChanges:
		w.unread = append(w.unread, Change{ChangeKind(args[0].integer()), args[1].text()})
	default:
		w.unread[len(w.unread)-1] = Change{Kind: Overflow}
	}
	w.notify()
}

// Next waits for the next change.
func (w *Watch) Next(ctx context.Context) (change Change, err error) {
	err = w.until(ctx, nil, "watch", func() error {
		if len(w.unread) == 0 {
			return errNotYet
		}
		change = pop(&w.unread)
		return nil
	})
	return change, err
}
