/* How records get to and from OpenSSL: it reads the bytes at hand, and writes to the inner queue.
 */
#include "net/tls_private.h"

#include <openssl/err.h>

/* Data waits in the outer queue, so only replies to a peer that never reads can get this far. */
enum { MAX_INNER_QUEUE = 4 << 20 };

static int take(BIO *bio, char *out, size_t capacity, size_t *size) {
    six_slice *offered = &((sx_tls_stream *)BIO_get_data(bio))->offered;
    if (!offered->size) {
        BIO_set_retry_read(bio);
        return 0;
    }
    *size = offered->size < capacity ? offered->size : capacity;
    memcpy(out, offered->data, *size);
    offered->data += *size;
    offered->size -= *size;
    return 1;
}

static int put(BIO *bio, const char *data, size_t size, size_t *written) {
    const sx_tls_stream *self = BIO_get_data(bio);
    six_stream *inner = self->inner;
    bool flooded = self->phase != SX_TLS_HANDSHAKE && self->offered.data &&
                   sx_stream_queued(inner) > MAX_INNER_QUEUE;
    if (flooded || sx_bytes_append(&inner->output, &sx_loop_of(inner)->blocks, data, size) < 0) {
        if (!flooded) {
            ERR_raise(ERR_LIB_BIO, ERR_R_MALLOC_FAILURE);
        }
        BIO_clear_retry_flags(bio);
        return 0;
    }
    *written = size;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* A table of functions that OpenSSL can only make at run time. It never changes afterwards. */
static BIO_METHOD *method;

static void make_method(void) {
    method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sixphase stream");
    if (method) {
        BIO_meth_set_read_ex(method, take);
        BIO_meth_set_write_ex(method, put);
        BIO_meth_set_ctrl(method, control);
    }
}

six_status sx_tls_attach(sx_tls_stream *self) {
    static uv_once_t once = UV_ONCE_INIT;
    uv_once(&once, make_method);
    BIO *bio = method ? BIO_new(method) : NULL;
    if (!bio) {
        return SIX_ENOMEM;
    }
    BIO_set_data(bio, self);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->ssl, bio, bio);
    return SIX_OK;
}
