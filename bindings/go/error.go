package sixphase

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"syscall"
	"unsafe"

	raw "sixphase/internal/generated"
)

// A Code says why something failed, and is the same number on every system.
//
// A code that has an errno matches it under [errors.Is], and so also matches such errors as
// [fs.ErrNotExist]. The constants are those that have none, and the few that the library itself
// gives a meaning.
type Code int32

const (
	ErrInvalid   Code = raw.EINVAL     // An argument is invalid.
	ErrRange     Code = raw.ERANGE     // A number is out of range.
	ErrBusy      Code = raw.EBUSY      // It is in use, or the call would wait for its own callback.
	ErrCanceled  Code = raw.ECANCELED  // It also matches [context.Canceled].
	ErrClosed    Code = raw.ECLOSED    // It also matches [net.ErrClosed] and [fs.ErrClosed].
	ErrStale     Code = raw.ESTALE     // The timer, listener or exchange is over.
	ErrCallback  Code = raw.ECALLBACK  // A callback panicked; see [PanicError].
	ErrUnhandled Code = raw.EUNHANDLED // An "error" event had no listener.
	ErrLimit     Code = raw.ELIMIT     // A limit was reached.
	ErrState     Code = raw.ESTATE     // The call is not allowed at this point.
	ErrNotFound  Code = raw.ENOTFOUND  // There is no such host.
	ErrHeader    Code = raw.EHEADER    // A header's name or value is invalid.
	ErrLength    Code = raw.ELENGTH    // The body does not match its Content-Length.
	ErrCorrupt   Code = raw.ECORRUPT   // Compressed data is corrupt.
	ErrTruncated Code = raw.ETRUNCATED // It also matches [io.ErrUnexpectedEOF].
	ErrAuth      Code = raw.EAUTH      // Decryption found the data or the key to be wrong.
	ErrCrypto    Code = raw.ECRYPTO    // Another cryptographic failure.
	ErrNoData    Code = raw.ENODATA    // The name has no record of that type.
	ErrDNS       Code = raw.EDNS       // The name server failed.
	ErrWorker    Code = raw.EWORKER    // A cluster's worker failed.
)

// CodeOf returns the code for a system error number.
func CodeOf(errno syscall.Errno) Code { return Code(raw.StatusFromErrno(int32(errno))) }

func (c Code) Error() string { return raw.StatusMessage(int32(c)) }

// Name returns the code's name, such as "EADDRINUSE".
func (c Code) Name() string { return raw.StatusName(int32(c)) }

// Unwrap returns the standard library's errors that mean the same.
func (c Code) Unwrap() []error {
	switch c {
	case ErrClosed:
		return []error{net.ErrClosed, fs.ErrClosed}
	case ErrCanceled:
		return []error{context.Canceled, syscall.ECANCELED}
	case ErrTruncated:
		return []error{io.ErrUnexpectedEOF}
	}
	if errno := raw.StatusToErrno(int32(c)); errno != 0 {
		return []error{syscall.Errno(errno)}
	}
	return nil
}

// An Error is a failure with its detail, as in "cannot listen on 127.0.0.1:80: permission denied".
type Error struct {
	Code    Code
	Op      string // What was tried, such as "listen on".
	Subject string // The path or address that it was tried on, if any.
	message string
}

func (e *Error) Error() string {
	if e.message != "" {
		return e.message
	}
	return explained(e.Code, e.Op, e.Subject, e.Code.Error()).message
}

func (e *Error) Unwrap() error { return e.Code }

// Timeout reports whether the code is ETIMEDOUT.
func (e *Error) Timeout() bool { return errors.Is(e.Code, syscall.ETIMEDOUT) }

// A PanicError is a panic that was caught on its way out of a callback.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("a callback panicked: %v", e.Value) }

// Unwrap returns [ErrCallback], and the value too if it is an error.
func (e *PanicError) Unwrap() []error {
	if err, ok := e.Value.(error); ok {
		return []error{ErrCallback, err}
	}
	return []error{ErrCallback}
}

func explained(code Code, op, subject, reason string) *Error {
	return &Error{code, op, subject, "cannot " + strings.TrimSpace(op+" "+subject) + ": " + reason}
}

// failure returns nil unless status is negative.
func failure(status int32, op, subject string) error {
	if status >= 0 {
		return nil
	}
	return &Error{Code: Code(status), Op: op, Subject: subject}
}

func errWouldWait(op string) error {
	return explained(ErrBusy, op, "", "a callback cannot wait for its own loop; use a goroutine")
}

// copyError converts a six_error, which stays the caller's.
func copyError(e unsafe.Pointer) *Error {
	code := Code(raw.ErrorStatus(e))
	return &Error{code, raw.ErrorOperation(e), raw.ErrorSubject(e), raw.ErrorMessage(e)}
}

// errorOf is copyError, but gives back the panic that SIX_ECALLBACK stands for.
func (c *claim) errorOf(e unsafe.Pointer) error {
	err := copyError(e)
	if err.Code == ErrCallback && c.panicked != nil {
		return c.panicked
	}
	return err
}
