/* Reading /proc, and the files that the daemon and the primaries share. */
#include "daemon/system.h"

#include <dirent.h>
#include <fcntl.h>

bool process_read(pid_t pid, process_info *out) {
    enum { PARENT = 4, SESSION = 6, USER = 14, SYSTEM, THREADS = 20, BIRTH = 22, RESIDENT = 24 };
    char text[1024];
    (void)snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size < 0 ? 0 : size] = '\0';
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < 4) {
        return false;
    }
    bool zombie = at[2] == 'Z' || at[2] == 'X';
    int64_t field[RESIDENT + 1];
    at += 3;
    for (int i = PARENT; i <= RESIDENT; i++) {
        field[i] = strtoll(at, &at, 10);
    }
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    *out = (process_info){.pid = pid,
                          .parent = (pid_t)field[PARENT],
                          .session = (pid_t)field[SESSION],
                          .birth = field[BIRTH],
                          .cpu_ns = (uint64_t)(field[USER] + field[SYSTEM]) * tick,
                          .memory = (uint64_t)(field[RESIDENT] * sysconf(_SC_PAGESIZE)),
                          .dead = zombie && field[THREADS] <= 1,
                          .manager = strstr(text, " (sixctl-daemon) ") ||
                                     strstr(text, " (sixctl-primary) ")};
    return true;
}

static process_info *all;
static size_t all_count;

void trees_expire(void) {
    free(all);
    all = NULL;
    all_count = 0;
}

static void read_all(void) {
    DIR *folder = opendir("/proc");
    if (!folder) {
        return;
    }
    size_t room = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (all_count == room) {
            room = room * 2 + 256;
            all = resize(all, room * sizeof *all);
        }
        all_count += is_digits(entry->d_name) &&
                     process_read((pid_t)strtol(entry->d_name, NULL, 10), &all[all_count]);
    }
    closedir(folder);
}

static bool was_member(const tree *self, const process_info *process) {
    for (size_t i = 0; i < self->count; i++) {
        if (self->members[i].pid == process->pid && self->members[i].birth == process->birth) {
            return true;
        }
    }
    return false;
}

/* An id is not given out again while a session bears it. So if it has been, the session is gone. */
static bool root_is_reused(const tree *self) {
    for (size_t i = 0; i < all_count; i++) {
        if (all[i].pid == self->root) {
            return all[i].birth != self->birth;
        }
    }
    return false;
}

static void find_members(tree *self) {
    process_info *found = allocate((all_count + 1) * sizeof *found);
    bool *taken = allocate(all_count + 1);
    bool has_session = !root_is_reused(self);
    size_t count = 0;
    for (size_t i = 0; i < all_count; i++) {
        if ((has_session && all[i].session == self->root) || was_member(self, &all[i])) {
            taken[i] = true;
            found[count++] = all[i];
        }
    }
    for (size_t parent = 0; parent < count; parent++) {
        for (size_t i = 0; i < all_count; i++) {
            if (!taken[i] && !all[i].manager && all[i].parent == found[parent].pid) {
                taken[i] = true;
                found[count++] = all[i];
            }
        }
    }
    free(taken);
    free(self->members);
    self->members = resize(found, (count + 1) * sizeof *found);
    self->count = count;
}

size_t tree_signal(tree *self, int signal) {
    if (!all) {
        read_all();
    }
    find_members(self);
    size_t alive = 0;
    for (size_t i = 0; i < self->count; i++) {
        const process_info *member = &self->members[i];
        alive += !member->dead && member->pid != getpid() && kill(member->pid, signal) == 0;
    }
    return alive;
}

void tree_clear(tree *self) {
    free(self->members);
    *self = (tree){0};
}

const char *boot_name(void) {
    static char *name;
    if (!name) {
        OWNED_TEXT id = read_file("/proc/sys/kernel/random/boot_id", NULL);
        process_info first = {0};
        process_read(1, &first);
        name = format("%.36s/%" PRId64, id ? id : "", first.birth);
    }
    return name;
}

int take_ids(int count) {
    int fd = take_lock("ids");
    if (fd < 0) {
        return -1;
    }
    int first = 0;
    if (!count || pread(fd, &first, sizeof first, 0) != sizeof first) {
        first = 0;
    }
    bool kept = pwrite(fd, &(int){first + count}, sizeof first, 0) == sizeof first;
    close(fd);
    return kept ? first : -1;
}

char *record_path(const char *key) { return format("%s/run/%s.json", home(), key); }
