/* Telling why calls of OpenSSL failed. */
#pragma once

#include <sixphase/status.h>

#include <errno.h>
#include <stdbool.h>

/* Where memory runs out, OpenSSL often reports something else, such as an unknown algorithm or a
 * wrong password. Then only errno tells, so it is cleared before the calls. */
static inline void sx_openssl_begin(void) { errno = 0; }

/* Whether an allocation has failed since. malloc may say so and yet succeed, so this explains a
 * failure and does not prove one. */
static inline bool sx_openssl_was_short(void) { return errno == ENOMEM; }

/* Returns SIX_ENOMEM if that is why the calls failed, or else `otherwise`. It leaves nothing in the
 * thread's error queue, which the host's own TLS would take for its own. */
six_status sx_openssl_failure(six_status otherwise);
