/* An emitter that belongs to no loop. */
#include "events/events.h"

#include <stdlib.h>

struct six_emitter {
    sx_object object;
    sx_home home;
    _Atomic uintptr_t claim;
};

static void free_emitter(sx_home *home) { free(SX_CONTAINER(home, six_emitter, home)); }

static const sx_class emitter_class = {
    .name = "emitter", .close = sx_events_close, .destroy = sx_events_free};

six_status six_emitter_new(six_emitter **out) {
    if (!out) {
        return SIX_EINVAL;
    }
    six_emitter *emitter = malloc(sizeof *emitter);
    if (!emitter) {
        return SIX_ENOMEM;
    }
    sx_home_init(&emitter->home, &emitter->claim, free_emitter);
    sx_object_init(&emitter->object, &emitter_class, &emitter->home);
    *out = emitter;
    return SIX_OK;
}
