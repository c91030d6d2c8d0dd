/* The target and the host of a request. */
#pragma once

#include <sixphase/value.h>

typedef struct {
    six_slice path;
    six_slice query;
    /* Its data is null unless the target names one. */
    six_slice authority;
} sx_target;

/* Splits any of the four forms in RFC 9112, section 3.2. Returns false if it is none that `method`
 * allows. The parts point into `text`, or are static. */
bool sx_target_split(sx_target *target, six_slice text, six_slice method);

/* Whether `text` is a host with an optional port, or empty. */
bool sx_is_authority(six_slice text);
