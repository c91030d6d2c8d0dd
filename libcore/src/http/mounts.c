/* Folders that the server serves itself: from a request's path to a file. */
#include "base/files.h"
#include "http/static.h"

#include <limits.h>
#include <sixphase/static.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_MOUNTS = 64, MAX_ENDING_SIZE = sizeof ".zst" };

typedef struct {
    /* Without a slash at its end. */
    six_slice prefix;
    /* Absolute, and with a slash at its end. */
    six_slice root;
    six_slice index;
    six_slice cache_control;
    char text[];
} sx_mount;

typedef struct sx_mounts {
    sx_file_cache *cache;
    size_t count;
    /* The longest prefix first. */
    sx_mount *items[MAX_MOUNTS];
} sx_mounts;

/* The file that a request names. There is always room for an index's name and an ending. */
typedef struct {
    const sx_mount *mount;
    size_t size;
    char text[PATH_MAX + 1 + NAME_MAX + MAX_ENDING_SIZE];
} file_path;

/* Whether no segment is hidden, climbs or is empty, other than an empty last one. */
static bool is_plain(six_slice path) {
    for (size_t i = 0; i < path.size; i++) {
        bool starts_segment = i == 0 || path.data[i - 1] == '/';
        if (!path.data[i] || (starts_segment && (path.data[i] == '.' || path.data[i] == '/'))) {
            return false;
        }
    }
    return true;
}

static bool resolve(file_path *out, const sx_mount *mount, six_slice path) {
    size_t used = mount->prefix.size;
    if (path.size < used || memcmp(path.data, mount->prefix.data, used) != 0 ||
        (path.size > used && path.data[used] != '/') ||
        mount->root.size + path.size - used >= PATH_MAX) {
        return false;
    }
    used += path.size > used;
    char *rest = sx_put(out->text, mount->root);
    size_t size = six_http_decode_path(path.data + used, path.size - used, rest);
    out->mount = mount;
    out->size = mount->root.size + size;
    return is_plain((six_slice){rest, size});
}

static six_status find(const sx_exchange *exchange, file_path *path, six_slice ending,
                       sx_found *out) {
    *sx_put(path->text + path->size, ending) = '\0';
    return sx_file_find(exchange->server->mounts->cache, sx_loop_of(exchange->server)->now,
                        (six_slice){path->text, path->size + ending.size}, path->mount->root.size,
                        out);
}

/* Replaces `found` with a compressed variant that the client accepts, if there is one. */
static six_status choose_variant(const sx_exchange *exchange, file_path *path, sx_found *found,
                                 sx_draft *draft) {
    const six_slice variants[][2] = {{SX_SLICE("br"), SX_SLICE(".br")},
                                     {SX_SLICE("zstd"), SX_SLICE(".zst")},
                                     {SX_SLICE("gzip"), SX_SLICE(".gz")}};
    six_slice accepted = sx_request_field(exchange, SX_SLICE("accept-encoding"));
    sx_draft_add(draft, SX_SLICE("vary"), SX_SLICE("accept-encoding"));
    for (size_t i = 0; accepted.size && i < SX_COUNT(variants); i++) {
        sx_found variant;
        if (!sx_accepts_coding(accepted, variants[i][0]) ||
            find(exchange, path, variants[i][1], &variant) < 0) {
            continue;
        }
        sx_found_close(found);
        /* One that is older than its original was left behind by an edit. */
        if (variant.validators.modified.second < found->validators.modified.second) {
            sx_found_close(&variant);
            SX_TRY(find(exchange, path, SX_SLICE(""), found));
            continue;
        }
        *found = variant;
        /* Variants may have the same time and size, and must not have the same tag. */
        char *end = found->validators.tag + found->validators.tag_size - 1;
        SX_PUT(sx_put(end, variants[i][1]), "\"");
        found->validators.tag_size += variants[i][1].size;
        sx_draft_add(draft, SX_SLICE("content-encoding"), variants[i][0]);
        break;
    }
    return SIX_OK;
}

static six_status serve(sx_exchange *exchange, file_path *path, sx_found *found) {
    six_slice type = sx_media_type_of((six_slice){path->text, path->size});
    six_header fields[] = {{SX_SLICE("content-type"), type},
                           {SX_SLICE("cache-control"), path->mount->cache_control}};
    sx_draft draft;
    sx_draft_init(&draft, &(sx_headers){.length = -1});
    for (size_t i = 0; i < SX_COUNT(fields); i++) {
        sx_draft_add(&draft, fields[i].name, fields[i].value);
    }
    SX_TRY(sx_is_compressible(type) ? choose_variant(exchange, path, found, &draft) : SIX_OK);
    six_status status = sx_serve_file(exchange, &draft, found->body, &found->validators);
    sx_found_close(found);
    return status;
}

/* The location is relative, so it holds behind a proxy and cannot name another host. */
static six_status redirect_to_directory(sx_exchange *exchange) {
    six_slice path = sx_slice_of(&exchange->request[SIX_REQUEST_PATH]);
    six_slice query = sx_slice_of(&exchange->request[SIX_REQUEST_QUERY]);
    const char *last = memrchr(path.data, '/', path.size);
    char *text = malloc(path.size + query.size + sizeof "./?");
    if (!text) {
        return SIX_ENOMEM;
    }
    char *out =
        sx_put(SX_PUT(text, "."), (six_slice){last, (size_t)(path.data + path.size - last)});
    out = query.size ? sx_put(SX_PUT(out, "/?"), query) : SX_PUT(out, "/");
    six_header location = {SX_SLICE("location"), {text, (size_t)(out - text)}};
    sx_headers headers;
    six_status status = sx_headers_check(&headers, &location, 1);
    status = status < 0 ? status : sx_respond(exchange, 301, &headers, SX_SLICE(""));
    free(text);
    return status;
}

static six_status answer(sx_exchange *exchange, file_path *path, bool ends_in_slash) {
    sx_found found;
    bool has_slash = path->text[path->size - 1] == '/';
    six_status status = has_slash ? SIX_EISDIR : find(exchange, path, SX_SLICE(""), &found);
    if (status != SIX_EISDIR) {
        return status < 0 ? status : serve(exchange, path, &found);
    }
    if (!path->mount->index.size) {
        return SIX_ENOENT;
    }
    char *end = has_slash ? path->text + path->size : SX_PUT(path->text + path->size, "/");
    path->size = (size_t)(sx_put(end, path->mount->index) - path->text);
    SX_TRY(find(exchange, path, SX_SLICE(""), &found));
    if (ends_in_slash) {
        return serve(exchange, path, &found);
    }
    sx_found_close(&found);
    return redirect_to_directory(exchange);
}

bool sx_mounts_answer(sx_exchange *exchange) {
    const sx_mounts *mounts = exchange->server->mounts;
    six_slice method = sx_slice_of(&exchange->request[SIX_REQUEST_METHOD]);
    six_slice target = sx_slice_of(&exchange->request[SIX_REQUEST_PATH]);
    if ((!exchange->is_head_request && !SX_IS_WORD(method, "get")) || !target.size ||
        exchange->request[SIX_REQUEST_UPGRADE].bits == SIX_UPGRADE_WEBSOCKET) {
        return false;
    }
    for (size_t i = 0; i < mounts->count; i++) {
        file_path path;
        if (!resolve(&path, mounts->items[i], target)) {
            continue;
        }
        six_status status = answer(exchange, &path, target.data[target.size - 1] == '/');
        if (status == SIX_ENOENT || status == SIX_EISDIR) {
            continue;
        }
        if (exchange->id) {
            sx_respond_plainly(exchange, 503, false);
            sx_exchange_finish(exchange);
        }
        return true;
    }
    return false;
}

void sx_mounts_free(sx_http_server *server) {
    if (server->mounts) {
        for (size_t i = 0; i < server->mounts->count; i++) {
            free(server->mounts->items[i]);
        }
        sx_file_cache_free(server->mounts->cache);
        free(server->mounts);
    }
}

/* Makes `folder` absolute, but leaves its links unresolved. */
static six_status find_root(const char *folder, char root[static PATH_MAX], size_t *size) {
    int fd = sx_open_beneath(folder, ".");
    SX_TRY(fd);
    close(fd);
    *size = 0;
    if (folder[0] != '/') {
        if (!getcwd(root, PATH_MAX)) {
            return sx_errno();
        }
        *size = strlen(root);
        root[(*size)++] = '/';
    }
    if (*size + strlen(folder) + 1 >= PATH_MAX) {
        return SIX_ENAMETOOLONG;
    }
    *size = (size_t)(SX_PUT(stpcpy(root + *size, folder), "/") - root);
    return SIX_OK;
}

static six_status add(sx_http_server *server, sx_mount *added) {
    if (!server->mounts && !(server->mounts = calloc(1, sizeof(sx_mounts)))) {
        return SIX_ENOMEM;
    }
    sx_mounts *mounts = server->mounts;
    if (!mounts->cache && !(mounts->cache = sx_file_cache_new())) {
        return SIX_ENOMEM;
    }
    if (mounts->count == MAX_MOUNTS) {
        return SIX_ELIMIT;
    }
    size_t place = mounts->count++;
    for (; place && mounts->items[place - 1]->prefix.size < added->prefix.size; place--) {
        mounts->items[place] = mounts->items[place - 1];
    }
    mounts->items[place] = added;
    return SIX_OK;
}

six_status six_http_mount(six_server *server, const char *prefix, const char *folder,
                          const char *index, uint32_t max_age) {
    SX_ENTER(server, &sx_http_server_class);
    six_slice name = {index, index ? strlen(index) : 0};
    if (!prefix || prefix[0] != '/' || !folder || name.size > NAME_MAX ||
        (index && (index[0] == '.' || strchr(index, '/')))) {
        return SIX_EINVAL;
    }
    char root[PATH_MAX];
    size_t root_size = 0;
    SX_TRY(find_root(folder, root, &root_size));
    six_slice route = {prefix, strlen(prefix)};
    while (route.size && prefix[route.size - 1] == '/') {
        route.size--;
    }
    sx_mount *added = malloc(sizeof *added + route.size + root_size + name.size +
                             sizeof "max-age=" + SX_NUMBER_SIZE);
    if (!added) {
        return SIX_ENOMEM;
    }
    char *room = added->text;
    added->prefix = sx_copy_text(&room, route);
    added->root = sx_copy_text(&room, (six_slice){root, root_size});
    added->index = sx_copy_text(&room, name);
    char *end =
        max_age ? sx_put_number(SX_PUT(room, "max-age="), max_age, 10) : SX_PUT(room, "no-cache");
    added->cache_control = (six_slice){room, (size_t)(end - room)};
    six_status status = add((sx_http_server *)server, added);
    if (status < 0) {
        free(added);
    }
    return status;
}
