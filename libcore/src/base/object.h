/* Counted objects, and the claim that says which thread may use them. */
#pragma once

#include "base/os.h"

#include <sixphase/object.h>

typedef struct sx_object sx_object;

/* What a claim's word holds, besides a thread id. A parked ticket is (ticket << 1) | 1. */
enum { SX_CLAIM_FORKED = 0, SX_CLAIM_FREE = 1 };

/* The claim that a group of objects shares. It is part of a loop or of a stand-alone emitter, whose
 * memory it keeps for as long as any of the group exists. */
typedef struct sx_home {
    _Atomic uintptr_t *claim;
    _Atomic uint32_t refs;
    /* Callbacks in progress. */
    uint32_t depth;
    /* Set when another thread dropped the last reference: the owner's next release closes it. */
    sx_object *_Atomic orphan;
    void (*free)(struct sx_home *home);
} sx_home;

typedef struct sx_class {
    const char *name;
    /* The class that this one can stand for in SX_ENTER, if any. */
    const struct sx_class *base;
    /* The class's own events, which are numbered from SX_EVENT_FIRST. Ends with null. */
    const char *const *events;
    /* Begins closing; called once. Null for an object that has nothing to close. */
    void (*close)(sx_object *object);
    /* Frees the memory, on any thread; null means free(). An object with a home is closed by then.
     */
    void (*destroy)(sx_object *object);
    /* Tells the object that one of its own events has gained a listener. May be null. */
    void (*listened)(sx_object *object, uint32_t event);
    /* The steps of closing an object on a loop; loop/handle.h describes them. Each may be null. */
    void (*stop)(sx_object *object);
    void (*closed)(sx_object *object);
    void (*dispose)(sx_object *object);
} sx_class;

typedef enum { SX_OPEN, SX_CLOSING, SX_CLOSED } sx_state;

struct sx_object {
    const sx_class *class;
    /* Null for an object that any thread may use; such an object is not an emitter. */
    sx_home *home;
    struct sx_events *events;
    _Atomic uint32_t refs;
    /* Calls in progress on the owner's thread that still need the memory: cheaper than `refs`. */
    uint16_t pins;
    uint8_t state;
    bool doomed;
};

/* Starts an object with one reference. `home` may be null. */
void sx_object_init(sx_object *object, const sx_class *class, sx_home *home);
void sx_object_close(sx_object *object);
void sx_object_destroy(sx_object *object);
void sx_home_init(sx_home *home, _Atomic uintptr_t *claim, void (*free)(sx_home *));

static inline bool sx_is(const void *pointer, const sx_class *class) {
    const sx_object *object = pointer;
    return object && (object->class == class || object->class->base == class);
}

static inline bool sx_is_open(const void *object) {
    return ((const sx_object *)object)->state == SX_OPEN;
}

static inline uintptr_t sx_claim_holder(const sx_home *home) {
    return atomic_load_explicit(home->claim, memory_order_relaxed);
}

static inline void sx_pin(sx_object *object) { object->pins++; }

static inline void sx_unpin(sx_object *object) {
    if (--object->pins == 0 && object->doomed) {
        sx_object_destroy(object);
    }
}

/* The state of one public call: its verdict, and the free claim that it took, if it did. */
typedef struct {
    sx_home *borrowed;
    six_status status;
} sx_entry;

sx_entry sx_claim_borrow(sx_home *home);
void sx_claim_return(sx_home *home);

static inline sx_entry sx_enter(const void *pointer, const sx_class *class) {
    const sx_object *object = pointer;
    if (!object || !object->home || (class && !sx_is(object, class))) {
        return (sx_entry){NULL, SIX_EINVAL};
    }
    if (__builtin_expect(sx_claim_holder(object->home) == sx_thread_id(), 1)) {
        return (sx_entry){NULL, SIX_OK};
    }
    return sx_claim_borrow(object->home);
}

static inline void sx_leave(const sx_entry *entry) {
    if (entry->borrowed) {
        sx_claim_return(entry->borrowed);
    }
}

/* The first statement of a public function. It returns an error unless `object` is of `class` (any,
 * if that is null) and this thread may use it. */
#define SX_ENTER_EVEN_CLOSED(object, class) \
    __attribute__((cleanup(sx_leave))) const sx_entry sx_call = sx_enter(object, class); \
    if (sx_call.status < 0) \
    return sx_call.status

/* Likewise, and the object must be open. */
#define SX_ENTER(object, class) \
    SX_ENTER_EVEN_CLOSED(object, class); \
    if (!sx_is_open(object)) \
    return SIX_ECLOSED

/* Returns the status of `call` from the enclosing function if it is a failure. */
#define SX_TRY(call) \
    do { \
        six_status sx_tried = (call); \
        if (sx_tried < 0) { \
            return sx_tried; \
        } \
    } while (0)
