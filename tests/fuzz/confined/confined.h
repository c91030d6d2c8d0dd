/* For targets whose inputs name programs, paths and addresses. They are linked so that the calls
 * which would reach outside the process come here instead (see CMakeLists.txt):
 *
 * - No process is started or signalled. A spawn makes a stand-in, which the target speaks for.
 * - Files are opened and changed only in the scratch folder.
 * - Sockets are bound and connected only there, and bound also at a free port of 127.0.0.1. */
#pragma once

#include "support/fuzz.h"

#include <sys/types.h>

enum { MAX_CHILDREN = 6 };

typedef struct {
    /* 0 for a free place. It is never the id of a real process. */
    pid_t pid;
    bool has_exited;
    int code;
    int signal;
    /* Readable once it has exited. */
    int exit;
    /* Its ends of the channel and of Node's, or -1. */
    int channel;
    int node;
    /* For the target to keep a descriptor in, which is closed at the exit. */
    int tray;
} child;

extern child children[MAX_CHILDREN];

/* Setting it makes this process a worker, whose channel to its primary it is. */
extern int inherited_channel;

/* Returns a child that is running, chosen by `number`, or null. */
child *running_child(unsigned number);
void child_exit(child *self, int code, int signal);
