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
static BIO_METHOD *_Atomic method;

/* Each stream tries until one has succeeded. */
static bool make_method(void) {
    BIO_METHOD *made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sixphase stream");
    BIO_METHOD *none = NULL;
    if (!made || !BIO_meth_set_read_ex(made, take) || !BIO_meth_set_write_ex(made, put) ||
        !BIO_meth_set_ctrl(made, control) ||
        !atomic_compare_exchange_strong(&method, &none, made)) {
        BIO_meth_free(made);
    }
    return method != NULL;
}

six_status sx_tls_attach(sx_tls_stream *self) {
    BIO *bio = method || make_method() ? BIO_new(method) : NULL;
    if (!bio) {
        return sx_openssl_failure(SIX_ENOMEM);
    }
    BIO_set_data(bio, self);
    BIO_set_init(bio, 1);
    SSL_set_bio(self->ssl, bio, bio);
    return SIX_OK;
}
