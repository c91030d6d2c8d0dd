/* Ids for short-lived things: a slot and its generation, salted so that owners' ids differ. */
#pragma once

#include <sixphase/status.h>

typedef struct {
    void *item;
    uint32_t generation;
    uint32_t next_free;
} sx_slot;

/* All zeros is an empty table. */
typedef struct {
    sx_slot *slots;
    uint64_t salt;
    uint32_t capacity;
    uint32_t first_free;
} sx_slots;

six_status sx_slots_grow(sx_slots *table);
void sx_slots_free(sx_slots *table);

/* Returns a new id for `item`, which is never 0, or 0 without memory. */
static inline uint64_t sx_slots_add(sx_slots *table, void *item) {
    if (table->first_free == table->capacity && sx_slots_grow(table) < 0) {
        return 0;
    }
    uint32_t index = table->first_free;
    sx_slot *slot = &table->slots[index];
    table->first_free = slot->next_free;
    slot->item = item;
    return ((uint64_t)slot->generation << 32 | index) ^ table->salt;
}

/* Returns the item, or null if the id is stale or foreign. */
static inline void *sx_slots_get(const sx_slots *table, uint64_t id) {
    id ^= table->salt;
    uint32_t index = (uint32_t)id;
    bool current = index < table->capacity && table->slots[index].generation == id >> 32;
    return current ? table->slots[index].item : NULL;
}

/* `id` must be current. */
static inline void sx_slots_remove(sx_slots *table, uint64_t id) {
    uint32_t index = (uint32_t)(id ^ table->salt);
    sx_slot *slot = &table->slots[index];
    slot->item = NULL;
    /* A slot whose generations are spent is retired, so no id ever comes round again. */
    if (++slot->generation != UINT32_MAX) {
        slot->next_free = table->first_free;
        table->first_free = index;
    }
}
