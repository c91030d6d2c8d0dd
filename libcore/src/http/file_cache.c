/* Finding a file beneath a folder, and keeping small ones in memory.
 *
 * A kept file is compared with what its whole path leads to once per turn of the loop. So every
 * kind of change shows at once, on any file system, and a busy server shares the cost. */
#include "base/files.h"
#include "http/static.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* A path has one slot, so that the cache holds 32 MiB of contents at most. */
enum { SLOTS = 1024, MAX_KEPT_SIZE = 32 * 1024, ABSENCES = 64, MAX_ABSENT_PATH = 240 };

typedef struct {
    uint64_t checked;
    struct stat info;
    sx_validators validators;
    size_t root_size;
    size_t path_size;
    /* The path, and then the contents. */
    char text[];
} entry;

/* Clients that accept compression have every variant looked for, and most do not exist. */
typedef struct {
    uint64_t checked;
    size_t path_size;
    char path[MAX_ABSENT_PATH];
} absence;

struct sx_file_cache {
    entry *slots[SLOTS];
    absence absences[ABSENCES];
};

sx_file_cache *sx_file_cache_new(void) { return calloc(1, sizeof(sx_file_cache)); }

void sx_file_cache_free(sx_file_cache *cache) {
    for (size_t i = 0; cache && i < SLOTS; i++) {
        free(cache->slots[i]);
    }
    free(cache);
}

static uint32_t hash_of(six_slice path) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < path.size; i++) {
        hash = (hash ^ (unsigned char)path.data[i]) * 16777619U;
    }
    return hash ^ hash >> 16;
}

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * SX_SECOND + (uint64_t)time.tv_nsec);
}

static bool is_unchanged(const struct stat *before, const struct stat *now) {
    return before->st_ino == now->st_ino && before->st_dev == now->st_dev &&
           before->st_size == now->st_size &&
           nanoseconds(before->st_mtim) == nanoseconds(now->st_mtim) &&
           nanoseconds(before->st_ctim) == nanoseconds(now->st_ctim);
}

/* File times move in steps, and a second change within one step would not show. */
static bool has_settled(const struct stat *info) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t step = info->st_ctim.tv_nsec ? 50 * SX_MILLISECOND : 2 * SX_SECOND;
    return nanoseconds(now) - (int64_t)step > nanoseconds(info->st_ctim);
}

/* Returns null for a file that is not to be kept. */
static entry *load(int fd, const struct stat *info, six_slice path, size_t root_size) {
    size_t size = (size_t)info->st_size;
    entry *kept =
        size <= MAX_KEPT_SIZE && has_settled(info) ? malloc(sizeof *kept + path.size + size) : NULL;
    if (!kept || pread(fd, kept->text + path.size, size, 0) != info->st_size) {
        free(kept);
        return NULL;
    }
    kept->info = *info;
    kept->root_size = root_size;
    kept->path_size = path.size;
    sx_put(kept->text, path);
    sx_validators_init(&kept->validators, info);
    return kept;
}

static six_status use(entry *kept, uint64_t now, sx_found *out) {
    kept->checked = now;
    out->body = (sx_extent){
        .data = kept->text + kept->path_size, .fd = -1, .size = (uint64_t)kept->info.st_size};
    out->validators = kept->validators;
    return SIX_OK;
}

static six_status simplify(six_status status) {
    bool is_trouble = status == SIX_EMFILE || status == SIX_ENFILE || status == SIX_ENOMEM ||
                      status == SIX_EIO || status == SIX_EAGAIN;
    return is_trouble ? status : SIX_ENOENT;
}

static six_status open_anew(entry **slot, uint64_t now, six_slice path, size_t root_size,
                            sx_found *out) {
    char root[PATH_MAX];
    *sx_put(root, (six_slice){path.data, root_size}) = '\0';
    int fd = sx_open_beneath(root, path.data + root_size);
    if (fd < 0) {
        return simplify(fd);
    }
    struct stat info;
    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode)) {
        close(fd);
        return SIX_ENOENT;
    }
    entry *kept = load(fd, &info, path, root_size);
    if (kept) {
        close(fd);
        free(*slot);
        *slot = kept;
        return use(kept, now, out);
    }
    out->body = (sx_extent){.fd = fd, .size = (uint64_t)info.st_size};
    sx_validators_init(&out->validators, &info);
    return SIX_OK;
}

six_status sx_file_find(sx_file_cache *cache, uint64_t now, six_slice path, size_t root_size,
                        sx_found *out) {
    uint32_t hash = hash_of(path);
    entry **slot = &cache->slots[hash % SLOTS];
    entry *kept = *slot;
    bool is_kept = kept && kept->root_size == root_size && kept->path_size == path.size &&
                   memcmp(kept->text, path.data, path.size) == 0;
    if (is_kept && kept->checked == now) {
        return use(kept, now, out);
    }
    absence *absent = &cache->absences[hash % ABSENCES];
    if (absent->checked == now && absent->path_size == path.size &&
        memcmp(absent->path, path.data, path.size) == 0) {
        return SIX_ENOENT;
    }
    /* This may follow a link out of the folder, but only what was opened beneath it is served. */
    struct stat info;
    if (stat(path.data, &info) < 0) {
        six_status status = simplify(sx_errno());
        if (status == SIX_ENOENT && path.size <= MAX_ABSENT_PATH) {
            absent->checked = now;
            absent->path_size = path.size;
            sx_put(absent->path, path);
        }
        return status;
    }
    if (!S_ISREG(info.st_mode)) {
        return S_ISDIR(info.st_mode) ? SIX_EISDIR : SIX_ENOENT;
    }
    return is_kept && is_unchanged(&kept->info, &info) ? use(kept, now, out)
                                                       : open_anew(slot, now, path, root_size, out);
}

void sx_found_close(const sx_found *found) {
    if (found->body.fd >= 0) {
        close(found->body.fd);
    }
}
