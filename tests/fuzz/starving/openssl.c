/* Failing OpenSSL's allocations, and counting its blocks. */
#include "starving/starving.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <stdatomic.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_realloc(void *block, size_t size);

static atomic_long blocks;

static void *allocate(size_t size, const char *file, int line) {
    void *block = !size || allocation_fails(OPENSSL) ? NULL : __real_malloc(size);
    blocks += block != NULL;
    return block;
}

static void release(void *block, const char *file, int line) {
    blocks -= block != NULL;
    free(block);
}

static void *resize(void *block, size_t size, const char *file, int line) {
    if (!block || !size) {
        release(block, file, line);
        return allocate(size, file, line);
    }
    return allocation_fails(OPENSSL) ? NULL : __real_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((constructor)) static void give_to_openssl(void) {
    check(CRYPTO_set_mem_functions(allocate, resize, release));
}

long settle_openssl(void) {
    if (ERR_peek_error()) {
        fail("it left \"%s\" in OpenSSL's queue", ERR_error_string(ERR_peek_error(), NULL));
    }
    OPENSSL_thread_stop();
    return blocks;
}
