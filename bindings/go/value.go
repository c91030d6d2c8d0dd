package sixphase

// Converting tagged values.

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A pointer is one to an object of the library.
type pointer = unsafe.Pointer

// value mirrors six_value.
type value struct {
	kind, tag int32
	bits      uint64
	data      unsafe.Pointer
	// The six_buffer that holds data, if any.
	owner unsafe.Pointer
}

const (
	// The tag of a host value whose bits are a place in claim.emitted.
	tagEmitted = 0x476f
	// The library's limits on a message, which also stop a value that contains itself.
	maxMessageDepth  = 64
	maxMessageValues = 1 << 20
)

// view returns bytes that belong to C.
func (v *value) view() []byte { return unsafe.Slice((*byte)(v.data), v.bits) }

func (v *value) bytes() []byte { return append([]byte{}, v.view()...) }
func (v *value) text() string  { return string(v.view()) }
func (v *value) integer() int  { return int(int64(v.bits)) }
func (v *value) list() []value { return unsafe.Slice((*value)(v.data), v.bits) }

// outcome converts the first argument of a completion.
func (c *claim) outcome(v *value) error {
	if v.kind != raw.ERROR {
		return nil
	}
	return c.errorOf(v.data)
}

func each[T any](values []value, convert func(*value) T) []T {
	converted := make([]T, len(values))
	for i := range values {
		converted[i] = convert(&values[i])
	}
	return converted
}

func (e *Events) decode(v *value) any {
	switch v.kind {
	case raw.BOOL:
		return v.bits != 0
	case raw.INTEGER:
		return v.integer()
	case raw.FLOAT:
		return math.Float64frombits(v.bits)
	case raw.BYTES:
		return v.bytes()
	case raw.TEXT:
		return v.text()
	case raw.LIST:
		items := each(v.list(), e.decode)
		if v.tag == raw.PAIRS {
			return pairsToMap(items)
		}
		return items
	case raw.ERROR:
		return e.claim.errorOf(v.data)
	case raw.ID:
		return v.bits
	case raw.OBJECT:
		return e.loop.wrapperOf(v.data)
	case raw.HOST:
		if v.tag == tagEmitted {
			return e.claim.emitted[v.bits]
		}
		if listener := listenerOf(v.bits); listener != nil {
			return listener
		}
	}
	return nil
}

// pairsToMap returns a map[string]any if it can, or else a map[any]any, or else the pairs.
func pairsToMap(items []any) any {
	if len(items)%2 != 0 {
		return items
	}
	byText, byAny := map[string]any{}, map[any]any{}
	for pair := range slices.Chunk(items, 2) {
		switch key := pair[0].(type) {
		case string:
			byText[key] = pair[1]
		case nil, bool, int, float64:
			byAny[key] = pair[1]
		default:
			return items
		}
	}
	if len(byAny) == 0 {
		return byText
	}
	for key, item := range byText {
		byAny[key] = item
	}
	return byAny
}

// An encoder turns a message into values, which point into it until it is unpinned.
type encoder struct {
	runtime.Pinner
	count int
}

// withMessage calls send with the six_value of message.
func withMessage(message any, send func(value unsafe.Pointer) error) error {
	var e encoder
	defer e.Unpin()
	root, err := e.encode(reflect.ValueOf(message), 0)
	if err != nil {
		return err
	}
	return send(unsafe.Pointer(&root))
}

func (e *encoder) span(kind int32, data unsafe.Pointer, size int) value {
	if size == 0 {
		return value{kind: kind}
	}
	e.Pin(data)
	return value{kind: kind, bits: uint64(size), data: data}
}

func (e *encoder) encode(v reflect.Value, depth int) (value, error) {
	refuse := func(code Code, reason string) (value, error) {
		return value{}, explained(code, "send", "a message", reason)
	}
	if e.count++; depth > maxMessageDepth || e.count > maxMessageValues {
		return refuse(raw.EMSGSIZE, "it has more than 64 levels or 1,048,576 values")
	}
	if v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	var items []reflect.Value
	var tag int32
	switch kind := v.Kind(); {
	case kind == reflect.Invalid:
		return value{}, nil
	case kind == reflect.Bool && v.Bool():
		return value{kind: raw.BOOL, bits: 1}, nil
	case kind == reflect.Bool:
		return value{kind: raw.BOOL}, nil
	case v.CanInt():
		return value{kind: raw.INTEGER, bits: uint64(v.Int())}, nil
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return refuse(ErrRange, "an integer does not fit in an int64")
	case v.CanUint():
		return value{kind: raw.INTEGER, bits: v.Uint()}, nil
	case v.CanFloat():
		return value{kind: raw.FLOAT, bits: math.Float64bits(v.Float())}, nil
	case kind == reflect.String:
		return e.span(raw.TEXT, v.UnsafePointer(), v.Len()), nil
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		// A copy, since cgo refuses bytes that lie in a struct with pointers.
		data := slices.Clone(v.Bytes())
		return e.span(raw.BYTES, unsafe.Pointer(unsafe.SliceData(data)), len(data)), nil
	case kind == reflect.Slice || kind == reflect.Array:
		for i := range min(v.Len(), maxMessageValues) {
			items = append(items, v.Index(i))
		}
	case kind == reflect.Map:
		tag = raw.PAIRS
		for key, item := range v.Seq2() {
			items = append(items, key, item)
		}
	default:
		return refuse(ErrInvalid, fmt.Sprintf("it holds a %s", v.Type()))
	}
	values := make([]value, len(items))
	for i, item := range items {
		var err error
		if values[i], err = e.encode(item, depth+1); err != nil {
			return value{}, err
		}
	}
	list := e.span(raw.LIST, unsafe.Pointer(unsafe.SliceData(values)), len(values))
	list.tag = tag
	return list, nil
}

// takeBuffer copies and releases a six_buffer.
func takeBuffer(buffer unsafe.Pointer) []byte {
	defer raw.ObjectRelease(buffer)
	return (&value{data: raw.BufferData(buffer), bits: raw.BufferSize(buffer)}).bytes()
}

func nanoseconds(d time.Duration) uint64 { return uint64(max(d, 0)) }

func orNull(text string) string {
	if text == "" {
		return raw.Null
	}
	return text
}

// narrow keeps a number that is too large for C out of range, where a conversion would wrap it.
func narrow(n int) int32 { return int32(min(max(n, math.MinInt32), math.MaxInt32)) }

func flag(set bool, bit uint32) uint32 {
	if set {
		return bit
	}
	return 0
}

// terminatedText returns the C string at the start of buffer.
func terminatedText(buffer []byte) string {
	text, _, _ := strings.Cut(string(buffer), "\x00")
	return text
}

// A setting is one field of an options struct: 0 keeps the default, and a negative number is the
// library's 0.
type setting struct {
	name  string
	key   int32
	value int64
}

func apply(object unsafe.Pointer, set func(unsafe.Pointer, int32, uint64) int32, settings []setting) error {
	for _, s := range settings {
		if s.value == 0 {
			continue
		}
		if status := set(object, s.key, uint64(max(s.value, 0))); status < 0 {
			return failure(status, "set", s.name)
		}
	}
	return nil
}
