/* The exchange's functions that any thread may call. Off the loop's thread a call is copied and
 * posted, and then takes the same path as one made on it. */
#include "http/static.h"

#include <fcntl.h>
#include <sixphase/static.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum {
    RESPOND,
    SEND_FILE,
    BEGIN,
    WRITE,
    END,
    ABORT,
    READ,
    READ_ALL,
    DRAIN,
    WATCH
} call_kind;

typedef struct {
    call_kind kind;
    int32_t status;
    six_exchange id;
    sx_headers headers;
    six_slice data;
    sx_callback callback;
    /* For SEND_FILE, whose `data` is the name. A posted call owns its descriptor. */
    int fd;
    uint64_t offset;
} call;

typedef struct {
    sx_task task;
    sx_http_server *server;
    size_t size;
    call call;
    six_header headers[];
} posted_call;

static inline six_status perform(sx_http_server *server, const call *what) {
    if (!sx_is_open(server)) {
        return SIX_ECLOSED;
    }
    sx_exchange *exchange = sx_slots_get(&server->exchanges, what->id);
    if (!exchange) {
        return SIX_ESTALE;
    }
    switch (what->kind) {
    case RESPOND:
        return sx_respond(exchange, what->status, &what->headers, what->data);
    case SEND_FILE:
        return sx_send_file(exchange, what->status, &what->headers, what->fd, what->offset,
                            what->data);
    case BEGIN:
        return sx_begin(exchange, what->status, &what->headers);
    case WRITE:
        return sx_write_body(exchange, what->data);
    case END:
        return sx_end(exchange, &what->headers);
    case ABORT:
        sx_abort(exchange);
        return SIX_OK;
    case READ:
    case READ_ALL:
        return sx_body_read(exchange, what->kind == READ_ALL, what->callback);
    default:
        return sx_exchange_await(exchange,
                                 what->kind == DRAIN ? &exchange->drainer : &exchange->watcher,
                                 what->callback);
    }
}

static void free_posted(posted_call *posted) {
    sx_http_server *server = posted->server;
    if (posted->call.kind == SEND_FILE && posted->call.fd >= 0) {
        close(posted->call.fd);
    }
    atomic_fetch_sub(&server->remote_bytes, posted->size);
    free(posted);
    six_object_release(server);
}

static void run_posted(sx_task *task) {
    posted_call *posted = SX_CONTAINER(task, posted_call, task);
    sx_http_server *server = posted->server;
    call *what = &posted->call;
    six_status status = perform(server, what);
    if (status < 0 && what->callback.function) {
        six_error *error = six_error_new(status, NULL, NULL, NULL);
        six_value args[] = {sx_error_value(error), sx_bytes_value("", 0), sx_bool(false),
                            sx_list(NULL, 0)};
        bool is_read = what->kind == READ || what->kind == READ_ALL;
        sx_loop_complete(sx_loop_of(server), &what->callback, args, is_read ? SX_COUNT(args) : 1);
        six_object_release(error);
    } else if (status < 0) {
        /* Its caller cannot be told, and would leave the exchange unfinished. */
        bool finishes = what->kind == RESPOND || what->kind == SEND_FILE || what->kind == END;
        sx_exchange *exchange =
            sx_is_open(server) ? sx_slots_get(&server->exchanges, what->id) : NULL;
        if (exchange && finishes) {
            sx_abort(exchange);
        } else if (exchange) {
            sx_refuse(exchange, 500, status);
        }
    }
    free_posted(posted);
}

static six_status post(sx_http_server *server, const call *what) {
    const sx_headers *headers = &what->headers;
    if (what->data.size && atomic_load(&server->remote_bytes) >= SX_MAX_QUEUED) {
        return SIX_ELIMIT;
    }
    size_t size =
        sizeof(posted_call) + headers->count * sizeof(six_header) + headers->size + what->data.size;
    posted_call *posted = malloc(size);
    if (!posted) {
        return SIX_ENOMEM;
    }
    *posted = (posted_call){.task.run = run_posted, .server = server, .size = size, .call = *what};
    char *room = (char *)(posted->headers + headers->count);
    for (size_t i = 0; i < headers->count; i++) {
        posted->headers[i].name = sx_copy_text(&room, headers->items[i].name);
        posted->headers[i].value = sx_copy_text(&room, headers->items[i].value);
    }
    posted->call.headers.items = posted->headers;
    posted->call.data = sx_copy_text(&room, what->data);
    six_object_retain(server);
    atomic_fetch_add(&server->remote_bytes, size);
    posted->call.fd = what->kind == SEND_FILE ? fcntl(what->fd, F_DUPFD_CLOEXEC, 3) : 0;
    six_status status =
        posted->call.fd < 0 ? sx_errno() : sx_loop_post(sx_loop_of(server), &posted->task);
    if (status < 0) {
        free_posted(posted);
        return status;
    }
    return what->kind == WRITE ? SIX_FULL : SIX_OK;
}

static inline six_status route(six_server *base, const call *what) {
    if (!sx_is(base, &sx_http_server_class) || (what->data.size && !what->data.data) ||
        what->data.size > PTRDIFF_MAX / 2) {
        return SIX_EINVAL;
    }
    /* A free claim is not taken here, or this call could overtake one that was posted. */
    bool is_owner = sx_claim_holder(base->handle.object.home) == sx_thread_id();
    return is_owner ? perform((sx_http_server *)base, what) : post((sx_http_server *)base, what);
}

static inline six_status route_head(six_server *server, call *what, const six_header *headers,
                                    size_t count) {
    if (what->kind != END && (what->status < 200 || what->status > 999)) {
        return SIX_ERANGE;
    }
    SX_TRY(sx_headers_check(&what->headers, headers, count));
    return route(server, what);
}

static six_status route_wait(six_server *server, call_kind kind, six_exchange id,
                             sx_callback callback) {
    return callback.function ? route(server, &(call){.kind = kind, .id = id, .callback = callback})
                             : SIX_EINVAL;
}

six_status six_http_respond(six_server *server, six_exchange exchange, int32_t status,
                            const six_header *headers, size_t header_count, const void *body,
                            size_t size) {
    call what = {.kind = RESPOND, .id = exchange, .status = status, .data = {body, size}};
    return route_head(server, &what, headers, header_count);
}

six_status six_http_send_file(six_server *server, six_exchange exchange, int32_t status,
                              const six_header *headers, size_t header_count, int32_t fd,
                              const char *name) {
    struct stat info;
    if (fstat(fd, &info) < 0) {
        return sx_errno();
    }
    if (!S_ISREG(info.st_mode)) {
        return S_ISDIR(info.st_mode) ? SIX_EISDIR : SIX_EINVAL;
    }
    off_t offset = lseek(fd, 0, SEEK_CUR);
    if (offset < 0 || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY) {
        return SIX_EBADF;
    }
    call what = {.kind = SEND_FILE,
                 .id = exchange,
                 .status = status,
                 .data = {name, name ? strlen(name) : 0},
                 .fd = fd,
                 .offset = (uint64_t)offset};
    return route_head(server, &what, headers, header_count);
}

six_status six_http_begin(six_server *server, six_exchange exchange, int32_t status,
                          const six_header *headers, size_t header_count) {
    return route_head(server, &(call){.kind = BEGIN, .id = exchange, .status = status}, headers,
                      header_count);
}

six_status six_http_write(six_server *server, six_exchange exchange, const void *data,
                          size_t size) {
    return route(server, &(call){.kind = WRITE, .id = exchange, .data = {data, size}});
}

six_status six_http_end(six_server *server, six_exchange exchange, const six_header *trailers,
                        size_t trailer_count) {
    return route_head(server, &(call){.kind = END, .id = exchange}, trailers, trailer_count);
}

six_status six_http_abort(six_server *server, six_exchange exchange) {
    return route(server, &(call){.kind = ABORT, .id = exchange});
}

six_status six_http_read(six_server *server, six_exchange exchange, six_callback callback,
                         uintptr_t user, six_release release) {
    return route_wait(server, READ, exchange, (sx_callback){callback, user, release});
}

six_status six_http_read_all(six_server *server, six_exchange exchange, six_callback callback,
                             uintptr_t user, six_release release) {
    return route_wait(server, READ_ALL, exchange, (sx_callback){callback, user, release});
}

six_status six_http_drain(six_server *server, six_exchange exchange, six_callback callback,
                          uintptr_t user, six_release release) {
    return route_wait(server, DRAIN, exchange, (sx_callback){callback, user, release});
}

six_status six_http_watch(six_server *server, six_exchange exchange, six_callback callback,
                          uintptr_t user, six_release release) {
    return route_wait(server, WATCH, exchange, (sx_callback){callback, user, release});
}
