package sixphase

// Files and directories, on the thread pool.

import (
	"context"
	"io/fs"
	"math"
	"path/filepath"
	"syscall"
	"time"

	raw "sixphase/internal/generated"
)

// DefaultReadLimit is the most that [Loop.ReadFile] reads.
const DefaultReadLimit = 2 << 30

// A WriteMode is how a file is written. Each creates a file that is missing.
type WriteMode int32

const (
	Truncate  WriteMode = raw.WRITE_TRUNCATE
	Append    WriteMode = raw.WRITE_APPEND
	Exclusive WriteMode = raw.WRITE_EXCLUSIVE // Fail if the file exists.
	Atomic    WriteMode = raw.WRITE_ATOMIC    // Replace the old file whole, or leave it whole.
)

// ReadFile reads a whole file of up to [DefaultReadLimit] bytes.
//
// Like every job, it returns when ctx ends, and is then cancelled if it has not got too far.
func (l *Loop) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return l.ReadFileLimit(ctx, path, DefaultReadLimit)
}

// ReadFileLimit reads a whole file, or fails with [syscall.EFBIG] if it has more than limit bytes.
func (l *Loop) ReadFileLimit(ctx context.Context, path string, limit int64) ([]byte, error) {
	return l.produce(ctx, "read", path, func(user uint64, id *uint64) int32 {
		return raw.FsReadFile(l.object, path, uint64(max(limit, 0)), user, id)
	})
}

// WriteFile writes a whole file. A new one gets perm, less the umask.
func (l *Loop) WriteFile(ctx context.Context, path string, data []byte, how WriteMode, perm fs.FileMode) error {
	return l.perform(ctx, "write", path, func(user uint64, id *uint64) int32 {
		return raw.FsWriteFile(l.object, path, data, false, int32(how), toPermissions(perm), user, id)
	})
}

func takeError(status int32, detail pointer, op, path string) error {
	if detail == nil {
		return failure(status, op, path)
	}
	defer raw.ObjectRelease(detail)
	return copyError(detail)
}

// ReadFile is [Loop.ReadFileLimit] on the calling goroutine, with no loop.
func ReadFile(path string, limit int64) ([]byte, error) {
	var buffer, detail pointer
	if status := raw.FsReadFileSync(path, uint64(max(limit, 0)), &buffer, &detail); status < 0 {
		return nil, takeError(status, detail, "read", path)
	}
	return takeBuffer(buffer), nil
}

// WriteFile is [Loop.WriteFile] on the calling goroutine, with no loop.
func WriteFile(path string, data []byte, how WriteMode, perm fs.FileMode) error {
	var detail pointer
	status := raw.FsWriteFileSync(path, data, int32(how), toPermissions(perm), &detail)
	return takeError(status, detail, "write", path)
}

var (
	specialBits = map[uint32]fs.FileMode{
		syscall.S_ISUID: fs.ModeSetuid, syscall.S_ISGID: fs.ModeSetgid, syscall.S_ISVTX: fs.ModeSticky,
	}
	systemTypes = map[uint32]fs.FileMode{
		syscall.S_IFDIR: fs.ModeDir, syscall.S_IFLNK: fs.ModeSymlink, syscall.S_IFIFO: fs.ModeNamedPipe,
		syscall.S_IFSOCK: fs.ModeSocket, syscall.S_IFBLK: fs.ModeDevice,
		syscall.S_IFCHR: fs.ModeDevice | fs.ModeCharDevice,
	}
	entryTypes = map[int]fs.FileMode{
		raw.TYPE_OTHER: fs.ModeIrregular, raw.TYPE_DIRECTORY: fs.ModeDir, raw.TYPE_LINK: fs.ModeSymlink,
	}
)

func toPermissions(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for bit, special := range specialBits {
		bits |= flag(mode&special != 0, bit)
	}
	return bits
}

// A FileInfo describes a file, and is an [fs.FileInfo].
type FileInfo struct {
	Accessed, Modified, Changed time.Time
	User, Group, Links          int
	Inode, Device               uint64
	name                        string
	size                        int64
	mode                        fs.FileMode
}

func (i *FileInfo) Name() string       { return i.name }
func (i *FileInfo) Size() int64        { return i.size }
func (i *FileInfo) Mode() fs.FileMode  { return i.mode }
func (i *FileInfo) ModTime() time.Time { return i.Modified }
func (i *FileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i *FileInfo) Sys() any           { return nil }

func (l *Loop) stat(ctx context.Context, path string, start func(user uint64, id *uint64) int32) (*FileInfo, error) {
	return job[*FileInfo]{op: "stat", subject: path, start: start, convert: func(result *value) *FileInfo {
		v := result.list()
		at := func(place int) time.Time { return time.Unix(0, int64(v[place].bits)) }
		bits := uint32(v[raw.STAT_MODE].bits)
		mode := fs.FileMode(bits).Perm() | systemTypes[bits&syscall.S_IFMT]
		for bit, special := range specialBits {
			mode |= fs.FileMode(flag(bits&bit != 0, uint32(special)))
		}
		return &FileInfo{
			Accessed: at(raw.STAT_ACCESSED_NS), Modified: at(raw.STAT_MODIFIED_NS), Changed: at(raw.STAT_CHANGED_NS),
			User: v[raw.STAT_USER].integer(), Group: v[raw.STAT_GROUP].integer(), Links: v[raw.STAT_LINKS].integer(),
			Inode: v[raw.STAT_INODE].bits, Device: v[raw.STAT_DEVICE].bits,
			name: filepath.Base(path), size: int64(v[raw.STAT_SIZE].bits), mode: mode,
		}
	}}.run(ctx, l)
}

// Stat describes a file.
func (l *Loop) Stat(ctx context.Context, path string) (*FileInfo, error) {
	return l.stat(ctx, path, func(user uint64, id *uint64) int32 { return raw.FsStat(l.object, path, true, user, id) })
}

// Lstat is [Loop.Stat], but describes a symbolic link itself.
func (l *Loop) Lstat(ctx context.Context, path string) (*FileInfo, error) {
	return l.stat(ctx, path, func(user uint64, id *uint64) int32 { return raw.FsStat(l.object, path, false, user, id) })
}

// A DirEntry is a name in a directory.
type DirEntry struct {
	Name string
	// 0 for a regular file, [fs.ModeDir], [fs.ModeSymlink] or [fs.ModeIrregular].
	Type fs.FileMode
}

// ReadDir lists a directory by name, without "." and "..".
func (l *Loop) ReadDir(ctx context.Context, path string) ([]DirEntry, error) {
	return records(ctx, l, "list", path, func(v []value) DirEntry {
		return DirEntry{v[0].text(), entryTypes[v[1].integer()]}
	}, func(user uint64, id *uint64) int32 { return raw.FsReaddir(l.object, path, user, id) })
}

// records runs a job whose result is a list of lists.
func records[T any](ctx context.Context, l *Loop, op, subject string, convert func([]value) T, start func(uint64, *uint64) int32) ([]T, error) {
	return job[[]T]{op: op, subject: subject, start: start, convert: func(result *value) []T {
		return each(result.list(), func(record *value) T { return convert(record.list()) })
	}}.run(ctx, l)
}

func (l *Loop) mkdir(ctx context.Context, path string, perm fs.FileMode, all bool) error {
	return l.perform(ctx, "make", path, func(user uint64, id *uint64) int32 {
		return raw.FsMkdir(l.object, path, toPermissions(perm), all, user, id)
	})
}

// Mkdir makes a directory.
func (l *Loop) Mkdir(ctx context.Context, path string, perm fs.FileMode) error {
	return l.mkdir(ctx, path, perm, false)
}

// MkdirAll makes a directory and its parents, and accepts one that exists.
func (l *Loop) MkdirAll(ctx context.Context, path string, perm fs.FileMode) error {
	return l.mkdir(ctx, path, perm, true)
}

// Rename renames a file or a directory, replacing a file at target.
func (l *Loop) Rename(ctx context.Context, path, target string) error {
	return l.perform(ctx, "rename", path, func(user uint64, id *uint64) int32 {
		return raw.FsRename(l.object, path, target, user, id)
	})
}

func (l *Loop) remove(ctx context.Context, path string, tree bool) error {
	return l.perform(ctx, "remove", path, func(user uint64, id *uint64) int32 {
		return raw.FsRemove(l.object, path, tree, user, id)
	})
}

// Remove removes a file, a link or an empty directory.
func (l *Loop) Remove(ctx context.Context, path string) error { return l.remove(ctx, path, false) }

// RemoveTree removes a tree up to 256 levels deep, never following a link. It must exist.
func (l *Loop) RemoveTree(ctx context.Context, path string) error { return l.remove(ctx, path, true) }

// CopyFile copies a file's bytes to target. A new file gets the source's permissions.
func (l *Loop) CopyFile(ctx context.Context, path, target string, how WriteMode) error {
	return l.perform(ctx, "copy", path, func(user uint64, id *uint64) int32 {
		return raw.FsCopy(l.object, path, target, int32(how), user, id)
	})
}

// ReadStream makes a stream that reads length bytes of a file from start, or all if length is
// negative. The file is opened when reading starts.
func (l *Loop) ReadStream(path string, start, length int64) (*Stream, error) {
	size := uint64(length)
	if length < 0 {
		size = math.MaxUint64
	}
	return create(l, "read", path, func(out *pointer) int32 {
		if start < 0 {
			return raw.ERANGE
		}
		return raw.FsReadStream(l.object, path, uint64(start), size, out)
	}, l.newStream)
}

// WriteStream makes a stream that writes a file, which is complete when [Stream.Close] returns nil.
// With [Atomic], [Stream.Abort] leaves the old file.
func (l *Loop) WriteStream(path string, how WriteMode, perm fs.FileMode) (*Stream, error) {
	return create(l, "write", path, func(out *pointer) int32 {
		return raw.FsWriteStream(l.object, path, int32(how), toPermissions(perm), out)
	}, l.streamOfKind(fileWriter))
}
