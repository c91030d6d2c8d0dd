/* Failing allocations: the library's own, which the linker leads here, and those of zlib, nghttp2,
 * c-ares and libuv, which are given these functions. */
#include "starving/starving.h"

#include <ares.h>
#include <dirent.h>
#include <errno.h>
#include <nghttp2/nghttp2.h>
#include <openssl/bio.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <uv.h>
#include <zlib.h>

bool shows_failures;

static atomic_size_t made, first_to_fail = SIZE_MAX, how_many;
static _Atomic family starved;
static atomic_bool is_on;

void starve(family whose, size_t spared, size_t count) {
    starved = whose;
    made = 0;
    how_many = count;
    first_to_fail = spared;
    is_on = true;
}

bool has_starved(void) { return made > first_to_fail; }

bool set_starving(bool on) { return atomic_exchange(&is_on, on); }

size_t allocations_made(void) { return made; }

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker and the sanitizers choose these names. */
void __sanitizer_print_stack_trace(void) __attribute__((weak));

bool allocation_fails(family whose) {
    if (!is_on || whose != starved) {
        return false;
    }
    size_t number = made++;
    if (number < first_to_fail || number - first_to_fail >= how_many) {
        return false;
    }
    if (shows_failures && number == first_to_fail && __sanitizer_print_stack_trace) {
        __sanitizer_print_stack_trace();
    }
    errno = ENOMEM;
    return true;
}

static bool fails(void) { return allocation_fails(USUAL); }

#define WRAP(type, name, failure, parameters, arguments) \
    type __real_##name parameters; \
    type __wrap_##name parameters { return fails() ? (failure) : __real_##name arguments; }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *block, size_t size), (block, size))
WRAP(char *, strdup, NULL, (const char *from), (from))
WRAP(char *, strndup, NULL, (const char *from, size_t size), (from, size))
WRAP(char *, realpath, NULL, (const char *path, char *room), (path, room))
WRAP(DIR *, opendir, NULL, (const char *path), (path))
WRAP(DIR *, fdopendir, NULL, (int fd), (fd))
WRAP(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
     (at, size, access, flags, fd, offset))
/* It is called once in a process, so the runs that fail OpenSSL's allocations never meet it. */
WRAP(BIO_METHOD *, BIO_meth_new, NULL, (int type, const char *name), (type, name))

int __wrap_asprintf(char **out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = fails() ? -1 : vasprintf(out, format, arguments);
    va_end(arguments);
    return size;
}

/* With no block kept for later, each use of one is an allocation that can fail. */
void __real_sx_bytes_clear(void *bytes, void *blocks);
void __wrap_sx_bytes_clear(void *bytes, void *blocks) { __real_sx_bytes_clear(bytes, NULL); }

static void *for_zlib(void *user, uInt count, uInt size) { return malloc((size_t)count * size); }

int __real_deflateInit2_(z_stream *codec, int level, int method, int bits, int memory, int strategy,
                         const char *version, int size);
int __wrap_deflateInit2_(z_stream *codec, int level, int method, int bits, int memory, int strategy,
                         const char *version, int size) {
    codec->zalloc = for_zlib;
    return __real_deflateInit2_(codec, level, method, bits, memory, strategy, version, size);
}

int __real_inflateInit2_(z_stream *codec, int bits, const char *version, int size);
int __wrap_inflateInit2_(z_stream *codec, int bits, const char *version, int size) {
    codec->zalloc = for_zlib;
    return __real_inflateInit2_(codec, bits, version, size);
}

static void *h2_malloc(size_t size, void *user) { return malloc(size); }
static void h2_free(void *block, void *user) { free(block); }
static void *h2_calloc(size_t count, size_t size, void *user) { return calloc(count, size); }
static void *h2_realloc(void *block, size_t size, void *user) { return realloc(block, size); }

int __wrap_nghttp2_session_server_new2(nghttp2_session **out,
                                       const nghttp2_session_callbacks *callbacks, void *user,
                                       const nghttp2_option *options) {
    nghttp2_mem memory = {NULL, h2_malloc, h2_free, h2_calloc, h2_realloc};
    return nghttp2_session_server_new3(out, callbacks, user, options, &memory);
}

__attribute__((constructor)) static void give_to_ares(void) {
    check(ares_library_init_mem(ARES_LIB_INIT_ALL, __wrap_malloc, free, __wrap_realloc) == 0);
}

/* libuv's only realloc here grows its table of descriptors, and it aborts if that fails. */
__attribute__((constructor)) static void give_to_libuv(void) {
    check(uv_replace_allocator(__wrap_malloc, __real_realloc, __wrap_calloc, free) == 0);
}
/* NOLINTEND(bugprone-reserved-identifier) */
