/* Status codes, and errors that carry their detail. */
#ifndef SIXPHASE_STATUS_H
#define SIXPHASE_STATUS_H

#include <sixphase/base.h>

SIX_BEGIN

/**
 * The result of a call: negative for failure, the same number on every system.
 *
 * Besides the errors that it lists, any function may return SIX_EINVAL (a null or wrong kind of
 * argument), SIX_ENOMEM, SIX_EWRONGTHREAD, SIX_EFORKED and, once its object is closing,
 * SIX_ECLOSED.
 */
typedef int32_t six_status;

/* Codes that have a system errno of the same name. */
#define SIX_SYSTEM_ERRORS(X) \
    X(EPERM, -1, "operation not permitted") \
    X(ENOENT, -2, "no such file or directory") \
    X(ESRCH, -3, "no such process") \
    X(EINTR, -4, "interrupted") \
    X(EIO, -5, "input/output error") \
    X(ENXIO, -6, "no such device or address") \
    X(E2BIG, -7, "argument list too long") \
    X(ENOEXEC, -8, "not an executable format") \
    X(EBADF, -9, "bad file descriptor") \
    X(ECHILD, -10, "no such child process") \
    X(EAGAIN, -11, "not ready yet") \
    X(ENOMEM, -12, "out of memory") \
    X(EACCES, -13, "permission denied") \
    X(EBUSY, -16, "busy") \
    X(EEXIST, -17, "already exists") \
    X(EXDEV, -18, "on another file system") \
    X(ENODEV, -19, "no such device") \
    X(ENOTDIR, -20, "not a directory") \
    X(EISDIR, -21, "is a directory") \
    X(EINVAL, -22, "invalid argument") \
    X(ENFILE, -23, "too many open files in the system") \
    X(EMFILE, -24, "too many open files") \
    X(ETXTBSY, -26, "program file is in use") \
    X(EFBIG, -27, "file too large") \
    X(ENOSPC, -28, "no space left on device") \
    X(ESPIPE, -29, "cannot seek") \
    X(EROFS, -30, "read-only file system") \
    X(EMLINK, -31, "too many links") \
    X(EPIPE, -32, "broken pipe") \
    X(ERANGE, -34, "out of range") \
    X(ENAMETOOLONG, -36, "name too long") \
    X(ENOSYS, -38, "not implemented by the system") \
    X(ENOTEMPTY, -39, "directory not empty") \
    X(ELOOP, -40, "too many symbolic links") \
    X(EPROTO, -71, "protocol error") \
    X(EOVERFLOW, -75, "value too large") \
    X(ENOTSOCK, -88, "not a socket") \
    X(EDESTADDRREQ, -89, "destination address required") \
    X(EMSGSIZE, -90, "message too long") \
    X(EPROTOTYPE, -91, "wrong type of socket") \
    X(ENOPROTOOPT, -92, "no such socket option") \
    X(ENOTSUP, -95, "not supported") \
    X(EAFNOSUPPORT, -97, "address family not supported") \
    X(EADDRINUSE, -98, "address in use") \
    X(EADDRNOTAVAIL, -99, "address not available") \
    X(ENETDOWN, -100, "network is down") \
    X(ENETUNREACH, -101, "network unreachable") \
    X(ECONNABORTED, -103, "connection aborted") \
    X(ECONNRESET, -104, "connection reset by peer") \
    X(ENOBUFS, -105, "no buffer space") \
    X(EISCONN, -106, "already connected") \
    X(ENOTCONN, -107, "not connected") \
    X(ETIMEDOUT, -110, "timed out") \
    X(ECONNREFUSED, -111, "connection refused") \
    X(EHOSTDOWN, -112, "host is down") \
    X(EHOSTUNREACH, -113, "host unreachable") \
    X(EALREADY, -114, "already in progress") \
    X(EDQUOT, -122, "disk quota exceeded") \
    X(ECANCELED, -125, "cancelled")

/* Codes of the library's own. */
#define SIX_LIBRARY_ERRORS(X) \
    X(EUNKNOWN, -1000, "unknown system error") \
    X(ECLOSED, -1001, "already closed") \
    X(ESTALE, -1002, "the id is finished, or belongs to another owner") \
    X(EWRONGTHREAD, -1003, "in use by another thread") \
    X(EFORKED, -1004, "belongs to the parent process") \
    X(ECALLBACK, -1005, "a callback failed") \
    X(EUNHANDLED, -1006, "an error event had no listener") \
    X(ELIMIT, -1007, "a limit was reached") \
    X(ESTATE, -1008, "not allowed at this point") \
    X(EENDED, -1009, "the peer has stopped sending") \
    X(ENOTFOUND, -1010, "name not found") \
    X(EHEADER, -1011, "invalid header name or value") \
    X(ELENGTH, -1012, "the body does not match its Content-Length") \
    X(ECORRUPT, -1013, "corrupt data") \
    X(ETRUNCATED, -1014, "the data is cut off") \
    X(EAUTH, -1015, "authentication failed") \
    X(ECRYPTO, -1016, "the cryptographic operation failed") \
    X(ENODATA, -1017, "no record of that type") \
    X(EDNS, -1018, "the name server failed") \
    X(EWORKER, -1019, "a worker failed")

#define SIX_STATUS_CONSTANT(name, number, text) SIX_##name = (number),
enum {
    SIX_OK = 0,
    /** Success, and the writer should wait for the queue to drain. */
    SIX_FULL = 1,
    /** Success, and the event has just passed its emitter's listener limit. */
    SIX_MANY = 2,
    SIX_SYSTEM_ERRORS(SIX_STATUS_CONSTANT) SIX_LIBRARY_ERRORS(SIX_STATUS_CONSTANT)
};
#undef SIX_STATUS_CONSTANT

/** Returns a code's name, such as "EADDRINUSE". The text is static. Thread: any. */
SIX_API const char *six_status_name(six_status status);

/** Returns a code's meaning, such as "address in use". The text is static. Thread: any. */
SIX_API const char *six_status_message(six_status status);

/** Returns the code for a system errno, or SIX_EUNKNOWN. Thread: any. */
SIX_API six_status six_status_from_errno(int32_t number);

/** Returns the system errno for a code, or 0 if it has none. Thread: any. */
SIX_API int32_t six_status_to_errno(six_status status);

/** A counted, immutable failure: a code, what was tried, and on what. Usable from any thread. */
typedef struct six_error six_error;

/**
 * Makes an error whose message reads "cannot OPERATION SUBJECT: REASON".
 *
 * Each text is copied and may be null; `reason` defaults to the code's meaning. It never returns
 * null: without memory it returns a shared SIX_ENOMEM error. Release it with six_object_release.
 */
SIX_API six_error *six_error_new(six_status status, const char *operation, const char *subject,
                                 const char *reason);

/** Returns an error's code. */
SIX_API six_status six_error_status(const six_error *error);

/** Returns the whole message. Like the two texts below, it lives as long as the error. */
SIX_API const char *six_error_message(const six_error *error);

/** Returns what was tried, such as "listen on", or "". */
SIX_API const char *six_error_operation(const six_error *error);

/** Returns the path or address that it was tried on, or "". */
SIX_API const char *six_error_subject(const six_error *error);

SIX_END

#endif
