/* A value as bytes, in the form that docs/cluster.md describes. */
#pragma once

#include "base/bytes.h"

enum {
    SX_MAX_MESSAGE_BYTES = 16 << 20,
    SX_MAX_MESSAGE_VALUES = 1 << 20,
    SX_MAX_MESSAGE_DEPTH = 64
};

/* Returns the size of a value's encoding, or SIX_EINVAL or SIX_EMSGSIZE. */
ptrdiff_t sx_message_measure(const six_value *value);

/* Writes a value that has been measured, and returns where it ends. */
char *sx_message_encode(const six_value *value, char *out);

/* Gives values that point into `bytes`, the whole message first. The caller frees them.
 * Errors: SIX_EPROTO, SIX_ENOMEM. */
six_status sx_message_decode(six_slice bytes, six_value **out);
