package sixphase

import (
	"encoding/binary"
	"os"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A Mount is a folder whose files a [Server] sends by itself, for GET and HEAD. A request that
// names no file there, or a hidden one, goes to the handler.
type Mount struct {
	// Prefix is the path that the folder appears at, such as "/static".
	Prefix string
	// Dir is looked up for each request, so it may be a link that a deployment swaps.
	Dir string
	// Index is the file that stands for a directory, such as "index.html". Empty is none.
	Index string
	// MaxAge is how long clients may reuse a file. With zero they ask each time.
	MaxAge time.Duration
}

func (e *endpoint) mount(mounts []Mount) error {
	for _, m := range mounts {
		seconds := uint32(min(max(m.MaxAge/time.Second, 0), 1<<31))
		if status := raw.HttpMount(e.object, m.Prefix, m.Dir, m.Index, seconds); status < 0 {
			return failure(status, "mount", m.Dir+" at "+m.Prefix)
		}
	}
	return nil
}

// SendFile opens a regular file, which ends the response's body once the handler has returned.
//
// If it is the whole body and the status is 200, it is answered as a file of a [Mount] is: with a
// type, validators, conditions and ranges. The path is trusted. A trailer cannot follow it.
func (e Exchange) SendFile(path string) error {
	if !e.isLive() {
		return errExchangeOver
	}
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return explained(raw.EINVAL, "send", path, "it is not a regular file")
	}
	e.x.dropFile()
	e.x.file, e.x.streamed = file, true
	return nil
}

func (x *exchange) dropFile() {
	if x.file != nil {
		x.file.Close()
		x.file = nil
	}
}

// sendFile finishes the exchange, unless it fails. It needs the claim.
func (x *exchange) sendFile() int32 {
	if len(x.body) > 0 {
		if status := x.push(nil); status < 0 {
			return status
		}
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(unsafe.SliceData(x.head.bytes))
	fields := x.head.slices()
	return raw.HttpSendFile(x.endpoint.object, x.id, narrow(x.status), unsafe.Pointer(unsafe.SliceData(fields)),
		uint64(x.head.fields), int32(x.file.Fd()), x.file.Name())
}

// slices returns each field's name and value, which is the layout of six_header.
func (m *message) slices() []cSlice {
	var found []cSlice
	rest := m.bytes[unsafe.Sizeof(messageHead{}):]
	for range m.fields {
		sizes := [...]uint32{binary.NativeEndian.Uint32(rest), binary.NativeEndian.Uint32(rest[4:])}
		rest = rest[8:]
		for _, size := range sizes {
			found = append(found, cSlice{data: unsafe.SliceData(rest), size: uint64(size)})
			rest = rest[size:]
		}
	}
	return found
}
