/* An intrusive, circular, doubly linked list. A link that is in no list points to itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SX_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer) - offsetof(type, member)))
#define SX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef struct sx_link {
    struct sx_link *next;
    struct sx_link *prev;
} sx_link;

static inline void sx_link_init(sx_link *link) {
    link->next = link;
    link->prev = link;
}

static inline bool sx_list_empty(const sx_link *list) { return list->next == list; }

static inline bool sx_linked(const sx_link *link) { return link->next != link; }

/* Puts `link` just before `list`, which for a list's head is the end. */
static inline void sx_list_append(sx_link *list, sx_link *link) {
    link->next = list;
    link->prev = list->prev;
    list->prev->next = link;
    list->prev = link;
}

static inline void sx_unlink(sx_link *link) {
    link->prev->next = link->next;
    link->next->prev = link->prev;
    sx_link_init(link);
}

/* Takes the first link out of a list that is not empty. */
static inline sx_link *sx_list_pop(sx_link *list) {
    sx_link *link = list->next;
    list->next = link->next;
    link->next->prev = list;
    sx_link_init(link);
    return link;
}

/* Moves all of `from` to the end of `list`. */
static inline void sx_list_splice(sx_link *list, sx_link *from) {
    if (sx_list_empty(from)) {
        return;
    }
    from->next->prev = list->prev;
    list->prev->next = from->next;
    from->prev->next = list;
    list->prev = from->prev;
    sx_link_init(from);
}
