/* Counted objects, and the claim that says which thread may use them. */
#include "base/object.h"

#include <stdlib.h>

void sx_home_init(sx_home *home, _Atomic uintptr_t *claim, void (*free)(sx_home *)) {
    *home = (sx_home){.claim = claim, .free = free};
    atomic_store(claim, sx_thread_id());
}

static void home_retain(sx_home *home) {
    atomic_fetch_add_explicit(&home->refs, 1, memory_order_relaxed);
}

static void home_release(sx_home *home) {
    if (atomic_fetch_sub_explicit(&home->refs, 1, memory_order_acq_rel) == 1) {
        home->free(home);
    }
}

void sx_object_init(sx_object *object, const sx_class *class, sx_home *home) {
    *object = (sx_object){.class = class, .home = home, .refs = 1};
    if (home) {
        home_retain(home);
    }
}

static six_status claim_swap(sx_home *home, uintptr_t expected) {
    if (atomic_compare_exchange_strong(home->claim, &expected, sx_thread_id())) {
        return SIX_OK;
    }
    return expected == SX_CLAIM_FORKED ? SIX_EFORKED : SIX_EWRONGTHREAD;
}

sx_entry sx_claim_borrow(sx_home *home) {
    six_status status = claim_swap(home, SX_CLAIM_FREE);
    if (status < 0) {
        return (sx_entry){NULL, status};
    }
    home_retain(home);
    return (sx_entry){home, SIX_OK};
}

void sx_claim_return(sx_home *home) {
    /* A callback may have forked, and the child's claim must stay void. */
    if (sx_claim_holder(home) != SX_CLAIM_FORKED) {
        atomic_store_explicit(home->claim, SX_CLAIM_FREE, memory_order_release);
    }
    home_release(home);
}

void sx_object_close(sx_object *object) {
    /* A callback may have forked, and closing in the child would unregister the parent's sockets.
     */
    if (object->state == SX_OPEN && sx_claim_holder(object->home) != SX_CLAIM_FORKED) {
        object->state = SX_CLOSING;
        object->class->close(object);
    }
}

/* Closes the loop or emitter that lost its last reference while open. Its close may hand out and
 * drop references again, so it has one meanwhile. */
static void close_abandoned(sx_object *object) {
    sx_home *home = object->home;
    atomic_store(&object->refs, 1);
    sx_entry entry = sx_enter(object, NULL);
    if (entry.status == SIX_EFORKED) {
        return;
    }
    if (entry.status < 0) {
        if (atomic_load(&home->refs) > 1) {
            atomic_store(&home->orphan, object);
            return;
        }
        /* Nothing else shares the claim, so no other thread has a way to use it. */
        atomic_store(home->claim, sx_thread_id());
    }
    sx_object_close(object);
    six_object_release(object);
    sx_leave(&entry);
}

void sx_object_destroy(sx_object *object) {
    if (object->pins) {
        object->doomed = true;
        return;
    }
    object->doomed = false;
    sx_home *home = object->home;
    if (home && object->state == SX_OPEN) {
        close_abandoned(object);
        return;
    }
    if (object->class->destroy) {
        object->class->destroy(object);
    } else {
        free(object);
    }
    if (home) {
        home_release(home);
    }
}

void six_object_retain(void *pointer) {
    sx_object *object = pointer;
    if (object) {
        atomic_fetch_add_explicit(&object->refs, 1, memory_order_relaxed);
    }
}

static sx_object *take_orphan(sx_home *home) {
    if (!home || !atomic_load_explicit(&home->orphan, memory_order_relaxed)) {
        return NULL;
    }
    uintptr_t holder = sx_claim_holder(home);
    bool ours = holder == sx_thread_id() || holder == SX_CLAIM_FREE;
    return ours ? atomic_exchange(&home->orphan, NULL) : NULL;
}

void six_object_release(void *pointer) {
    sx_object *object = pointer;
    if (!object) {
        return;
    }
    sx_object *orphan = take_orphan(object->home);
    if (atomic_fetch_sub_explicit(&object->refs, 1, memory_order_acq_rel) == 1) {
        sx_object_destroy(object);
    }
    six_object_release(orphan);
}

const char *six_object_type(const void *pointer) {
    const sx_object *object = pointer;
    return object ? object->class->name : "null";
}

six_status six_object_close(void *object) {
    SX_ENTER_EVEN_CLOSED(object, NULL);
    sx_pin(object);
    sx_object_close(object);
    sx_unpin(object);
    return SIX_OK;
}

int32_t six_object_is_open(void *object) {
    SX_ENTER_EVEN_CLOSED(object, NULL);
    return sx_is_open(object);
}

six_status six_claim_take(void *pointer, uint64_t ticket) {
    sx_object *object = pointer;
    if (!object || !object->home || ticket >> 62) {
        return SIX_EINVAL;
    }
    uintptr_t holder = sx_claim_holder(object->home);
    if (holder == sx_thread_id()) {
        return SIX_OK;
    }
    return claim_swap(object->home, holder == SX_CLAIM_FREE ? holder : (ticket << 1) | 1);
}

six_status six_claim_park(void *pointer, uint64_t ticket) {
    if (ticket >> 62) {
        return SIX_EINVAL;
    }
    SX_TRY(six_claim_take(pointer, 0));
    sx_home *home = ((sx_object *)pointer)->home;
    if (home->depth) {
        return SIX_EBUSY;
    }
    atomic_store_explicit(home->claim, (ticket << 1) | 1, memory_order_release);
    return SIX_OK;
}
