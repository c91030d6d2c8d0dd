/* Answering HTTP requests with files. */
#ifndef SIXPHASE_STATIC_H
#define SIXPHASE_STATIC_H

#include <sixphase/http.h>

SIX_BEGIN

/**
 * Has the server itself answer GET and HEAD under the path `prefix` with the files of `folder`.
 *
 * A request that names no file there is emitted as usual. So is one with a segment that starts with
 * a dot, or that a symbolic link would lead out of the folder. `folder` is looked up anew for each
 * request, so it may be a link that a deployment swaps. Longer prefixes are tried first.
 *
 * `index` is the name of the file that stands for a directory, or null or "" for none. A `max_age`
 * above 0 is the seconds for which clients may reuse a file; with 0 they must ask each time.
 *
 * Thread: the loop's. Errors: SIX_EINVAL (`prefix` does not start with "/", or `index` is no plain
 * name), SIX_ENOENT, SIX_ENOTDIR, SIX_EACCES, SIX_ENOSYS before Linux 5.6, SIX_ELIMIT past 64
 * mounts.
 */
SIX_API six_status six_http_mount(six_server *server, const char *prefix, const char *folder,
                                  const char *index, uint32_t max_age);

/**
 * Sends a response whose body is a regular file, and finishes the exchange.
 *
 * The body starts at the descriptor's position, and has the Content-Length given, or else runs to
 * the end. The caller keeps `fd`, and may close it at once. If the file shrinks meanwhile, the
 * response is cut. After six_http_begin the file is the rest of the body, and `status`, `headers`
 * and `name` have no effect.
 *
 * With status 200 and a `name` other than null or "", it is answered as a mounted file is: it gets
 * a Content-Type by that name's ending, an ETag and a Last-Modified, each unless given, and
 * conditional and range requests are obeyed. Otherwise the head goes as it is.
 *
 * Thread: any. Errors: those of six_http_respond; and SIX_EBADF, SIX_EISDIR, SIX_EINVAL (not a
 * regular file) and SIX_EMFILE, which leave the exchange as it was.
 */
SIX_API six_status six_http_send_file(six_server *server, six_exchange exchange, int32_t status,
                                      const six_header *headers, size_t header_count, int32_t fd,
                                      const char *name);

SIX_END

#endif
