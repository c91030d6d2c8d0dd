/* Growing a table of ids. */
#include "base/slots.h"

#include <stdlib.h>

/* Indexes stay below this bit and every salt has it, so no id is 0. */
#define NONZERO_BIT (UINT32_C(1) << 31)

static uint64_t new_salt(const sx_slots *table) {
    uint64_t mixed = six_now() * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)table;
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (mixed ^ mixed >> 32) | NONZERO_BIT;
}

six_status sx_slots_grow(sx_slots *table) {
    if (table->capacity == NONZERO_BIT) {
        return SIX_ENOMEM;
    }
    uint32_t capacity = table->capacity ? table->capacity * 2 : 4;
    sx_slot *slots = realloc(table->slots, capacity * sizeof *slots);
    if (!slots) {
        return SIX_ENOMEM;
    }
    for (uint32_t i = table->capacity; i < capacity; i++) {
        slots[i] = (sx_slot){.next_free = i + 1};
    }
    if (!table->capacity) {
        table->salt = new_salt(table);
    }
    table->slots = slots;
    table->capacity = capacity;
    return SIX_OK;
}

void sx_slots_free(sx_slots *table) {
    free(table->slots);
    *table = (sx_slots){0};
}
