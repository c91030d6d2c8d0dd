package sixphase

// The only file that uses cgo: the trampolines, and the calls into bridge.c.

/*
#cgo pkg-config: sixphase
#include "bridge.h"
*/
import "C"

import (
	"runtime"
	"unsafe"

	raw "sixphase/internal/generated"
)

func init() {
	raw.Install(C.bridge_call, C.bridge_release, C.bridge_work)
}

//export sixphase_go_call
func sixphase_go_call(user C.uintptr_t, args *C.six_value, count C.size_t) C.six_status {
	if c := lookup(uint64(user)); c != nil {
		return C.six_status(c.invoke(unsafe.Slice((*value)(unsafe.Pointer(args)), count)))
	}
	return raw.OK
}

//export sixphase_go_release
func sixphase_go_release(user C.uintptr_t) {
	if c := unregister(uint64(user)); c.release != nil {
		c.release()
	}
}

//export sixphase_go_posted
func sixphase_go_posted(user C.uintptr_t) C.six_status {
	return C.six_status(unregister(uint64(user)).invoke(nil))
}

//export sixphase_go_work
func sixphase_go_work(user C.uintptr_t) C.six_status {
	lookup(uint64(user)).work()
	return raw.OK
}

//export sixphase_go_connected
func sixphase_go_connected(server C.uintptr_t, exchange C.six_exchange) C.uintptr_t {
	return C.uintptr_t(lookup(uint64(server)).owner.(*endpoint).connected(uint64(exchange)))
}

//export sixphase_go_refused
func sixphase_go_refused(server C.uintptr_t, status C.six_status) {
	lookup(uint64(server)).owner.(*endpoint).refused(int32(status))
}

func number(object unsafe.Pointer) C.uintptr_t { return C.uintptr_t(uintptr(object)) }

func takeClaim(root unsafe.Pointer) { C.bridge_take(number(root)) }
func freeClaim(root unsafe.Pointer) { C.bridge_free(number(root)) }

func post(loop unsafe.Pointer, user uint64) int32 {
	return int32(C.bridge_post(number(loop), C.uintptr_t(user)))
}

func cancelTimer(loop unsafe.Pointer, id, user uint64) int32 {
	status := int32(C.bridge_cancel(number(loop), C.six_timer(id), C.uintptr_t(user)))
	if status > 0 {
		unregister(user)
	}
	return status
}

// emitNamed takes a name that ends with a zero byte, and values that are on the heap and hold no
// pointers.
func emitNamed(emitter unsafe.Pointer, name []byte, values unsafe.Pointer, count uint64) int32 {
	defer runtime.KeepAlive(values)
	return int32(C.bridge_emit(number(emitter), (*C.char)(unsafe.Pointer(&name[0])), number(values), C.size_t(count)))
}

// These mirror bridge_request and bridge_message.
type (
	arrival struct {
		values     *requestValues
		connection uint64
	}
	messageHead struct {
		exchange                         uint64
		status                           int32
		fieldCount, fieldsSize, bodySize uint32
	}
)

// A mirror that differs in size from its C struct does not compile.
var (
	_ [unsafe.Sizeof(arrival{})]byte     = [C.sizeof_bridge_request]byte{}
	_ [unsafe.Sizeof(messageHead{})]byte = [C.sizeof_bridge_message]byte{}
	_ [unsafe.Sizeof(value{})]byte       = [C.sizeof_six_value]byte{}
)

const (
	actionBegin  = C.BRIDGE_BEGIN
	actionInform = C.BRIDGE_INFORM
	actionEnd    = C.BRIDGE_END
)

// A batch holds the requests that an HTTP server has emitted. Its methods need the loop's claim.
type batch struct{ c *C.bridge_batch }

func newBatch(loop, server unsafe.Pointer, user uint64) batch {
	return batch{C.bridge_batch_new((*C.six_loop)(loop), (*C.six_server)(server), C.uintptr_t(user))}
}

func (b batch) free() { C.bridge_batch_free(b.c) }

// limit sets how many requests are enough for a turn, or with 0 as many as it finds.
func (b batch) limit(enough int) { b.c.enough = C.size_t(enough) }

// take empties the batch. What it returns is valid until the next turn.
func (b batch) take() []arrival {
	arrivals := unsafe.Slice((*arrival)(unsafe.Pointer(b.c.requests)), b.c.count)
	b.c.count = 0
	return arrivals
}

func (b batch) respondAll(messages []byte) {
	C.bridge_respond_all(b.c, (*C.char)(unsafe.Pointer(&messages[0])), C.size_t(len(messages)))
}

func sendMessage(server unsafe.Pointer, action int32, message []byte) int32 {
	text := (*C.char)(unsafe.Pointer(&message[0]))
	return int32(C.bridge_send((*C.six_server)(server), C.int32_t(action), text, nil))
}

func acceptWebSocket(server unsafe.Pointer, message []byte) (unsafe.Pointer, int32) {
	var socket *C.six_websocket
	status := C.bridge_send((*C.six_server)(server), C.BRIDGE_ACCEPT, (*C.char)(unsafe.Pointer(&message[0])), &socket)
	return unsafe.Pointer(socket), int32(status)
}
