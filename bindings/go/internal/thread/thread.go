// Package thread names the calling thread without a call into C. It stands apart because a package
// that uses cgo can have no assembly.
package thread

// With this the C library starts every thread, and so gives it a thread pointer.
import _ "runtime/cgo"

// Current returns the system ABI's thread pointer, which is never 0.
func Current() uintptr
