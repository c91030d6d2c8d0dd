/* The objects made for recent header names, so that a usual one is neither made nor hashed again.
 */
#pragma once

#include "native.h"

enum { SP_NAME_SLOTS = 256, SP_MAX_KEPT_NAME = 47 };

typedef struct {
    PyObject *object;
    uint8_t size;
    char text[SP_MAX_KEPT_NAME];
} sp_name;

/* All zeros is empty. One thread uses it at a time. */
typedef struct {
    sp_name slots[SP_NAME_SLOTS];
} sp_names;

/* Returns what `make` gives for the name, which is immutable. */
static inline PyObject *sp_names_get(sp_names *names, const six_value *name,
                                     PyObject *(*make)(const six_value *name)) {
    const unsigned char *text = name->data;
    size_t size = name->bits;
    if (!size || size > SP_MAX_KEPT_NAME) {
        return make(name);
    }
    size_t hash =
        (size * 37) + ((size_t)text[0] * 11) + ((size_t)text[size / 2] * 5) + text[size - 1];
    sp_name *slot = &names->slots[hash % SP_NAME_SLOTS];
    if (slot->size != size || memcmp(slot->text, text, size) != 0) {
        PyObject *object = make(name);
        if (!object) {
            return NULL;
        }
        Py_XSETREF(slot->object, object);
        slot->size = (uint8_t)size;
        memcpy(slot->text, text, size);
    }
    return Py_NewRef(slot->object);
}

static inline void sp_names_clear(sp_names *names) {
    for (size_t i = 0; i < SP_NAME_SLOTS; i++) {
        names->slots[i].size = 0;
        Py_CLEAR(names->slots[i].object);
    }
}
