/* What /proc tells of processes, and the trees that they form. */
#pragma once

#include "common/util.h"

typedef struct {
    pid_t pid, parent, session;
    /* When it started, in ticks since the boot. With the id, that names one process for good. */
    int64_t birth;
    uint64_t cpu_ns, memory;
    bool dead;
    /* Whether it is a daemon or a primary, which belongs to no app's tree. */
    bool manager;
} process_info;

bool process_read(pid_t pid, process_info *out);

/* A process, its session and their descendants. Members stay members when their parent dies. */
typedef struct {
    pid_t root;
    int64_t birth;
    process_info *members;
    size_t count;
} tree;

/* Has the next tree_signal look at /proc again. Until then, all trees share one reading. */
void trees_expire(void);
/* Signals all that are alive but this process, and returns how many they are. */
size_t tree_signal(tree *self, int signal);
void tree_clear(tree *self);

/* A text that changes when the machine or the container starts again. */
const char *boot_name(void);
/* Returns the first of `count` process ids (pm_id) in a row, or -1. With 0 it starts over. */
int take_ids(int count);
char *record_path(const char *key);
