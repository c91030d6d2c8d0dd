/* The life of an exchange, and the completions that wait on it. */
#include "http/exchange.h"

#include "base/spare.h"
#include "http/gzip.h"
#include "http/static.h"
#include <sixphase/tls.h>

#include <stdlib.h>

enum { MAX_SPARE_EXCHANGES = 4096 };

static void clear(sx_exchange *exchange, sx_blocks *blocks) {
    sx_bytes *queues[] = {&exchange->head.text, &exchange->trailer.text, &exchange->body,
                          &exchange->lent};
    for (size_t i = 0; i < SX_COUNT(queues); i++) {
        if (queues[i]->data) {
            sx_bytes_clear(queues[i], blocks);
        }
    }
    if (exchange->gzip) {
        sx_gzip_free(exchange);
    }
}

static void release(sx_exchange *exchange) {
    if (--exchange->refs) {
        return;
    }
    sx_http_server *server = exchange->server;
    clear(exchange, &sx_loop_of(server)->blocks);
    if (server->spare_count == MAX_SPARE_EXCHANGES) {
        free(exchange);
        return;
    }
    server->spare_count++;
    /* At the front, so that the next request gets the one that is still in the cache. */
    sx_list_append(server->spare_exchanges.next, &exchange->link);
    SX_MARK_SPARE(exchange, sizeof *exchange);
    SX_MARK_IN_USE(&exchange->link, sizeof exchange->link);
}

void sx_exchanges_free(sx_http_server *server) {
    for (uint32_t i = 0; i < server->exchanges.capacity; i++) {
        sx_exchange *unfinished = server->exchanges.slots[i].item;
        if (unfinished) {
            clear(unfinished, NULL);
            free(unfinished);
        }
    }
    sx_slots_free(&server->exchanges);
    for (sx_link *link = server->spare_exchanges.next; link != &server->spare_exchanges;) {
        sx_exchange *spare = SX_CONTAINER(link, sx_exchange, link);
        link = link->next;
        free(spare);
    }
}

static void complete(sx_exchange *exchange, sx_callback *callback, six_status status) {
    six_error *error = status < 0 ? six_error_new(status, NULL, NULL, NULL) : NULL;
    six_value outcome = sx_error_value(error);
    sx_loop_complete(sx_loop_of(exchange->server), callback, &outcome, 1);
    six_object_release(error);
}

static bool has_room(sx_exchange *exchange) {
    return exchange->response_state == SX_RESPONSE_OVER ||
           exchange->wire->queued(exchange) < SX_HIGH_WATER;
}

static void run_completions(sx_task *task) {
    sx_exchange *exchange = SX_CONTAINER(task, sx_exchange, wake);
    sx_handle *server = &exchange->server->server.handle;
    if (exchange->gzip) {
        sx_gzip_run(exchange);
    }
    if (exchange->sender) {
        sx_sender_run(exchange);
    }
    if (exchange->reader.function) {
        sx_body_complete_read(exchange);
    }
    if (exchange->drainer.function && has_room(exchange)) {
        complete(exchange, &exchange->drainer, exchange->fault);
    }
    if (exchange->watcher.function) {
        if (exchange->fault || !exchange->id) {
            complete(exchange, &exchange->watcher, exchange->fault ? SIX_ECONNRESET : SIX_OK);
        } else if (exchange->peer_ended) {
            complete(exchange, &exchange->watcher, SIX_EENDED);
        }
    }
    release(exchange);
    sx_handle_unhold(server);
}

void sx_exchange_wake(sx_exchange *exchange) {
    bool awaited = exchange->reader.function || exchange->watcher.function || exchange->gzip ||
                   sx_exchange_awaits_room(exchange);
    if (awaited && !sx_linked(&exchange->wake.link)) {
        exchange->refs++;
        sx_handle_hold(&exchange->server->server.handle);
        sx_task_queue(&sx_loop_of(exchange->server)->pending, &exchange->wake);
    }
}

six_status sx_exchange_await(sx_exchange *exchange, sx_callback *place, sx_callback callback) {
    if (place->function) {
        return SIX_EALREADY;
    }
    *place = callback;
    if (place != &exchange->watcher || exchange->fault || exchange->peer_ended) {
        sx_exchange_wake(exchange);
    }
    return SIX_OK;
}

sx_exchange *sx_exchange_new(sx_http_connection *connection, const sx_wire *wire) {
    sx_http_server *server = (sx_http_server *)connection->base.server;
    sx_exchange *exchange;
    if (server->spare_count) {
        server->spare_count--;
        exchange = SX_CONTAINER(sx_list_pop(&server->spare_exchanges), sx_exchange, link);
        SX_MARK_IN_USE(exchange, sizeof *exchange);
    } else {
        exchange = malloc(sizeof *exchange);
    }
    if (exchange) {
        *exchange = (sx_exchange){.server = server,
                                  .wire = wire,
                                  .connection = connection,
                                  .refs = 1,
                                  .length = -1,
                                  .wake.run = run_completions,
                                  .h2 = {0}};
        sx_link_init(&exchange->wake.link);
    }
    return exchange;
}

void sx_exchange_detach(sx_exchange *exchange) {
    if (exchange->response_state != SX_RESPONSE_OVER) {
        exchange->fault = SIX_ECONNRESET;
        sx_response_over(exchange);
    }
    if (exchange->body_state == SX_BODY_ARRIVING) {
        sx_body_end(exchange, SX_BODY_BROKEN);
    }
    exchange->connection = NULL;
    sx_exchange_wake(exchange);
    release(exchange);
}

void sx_exchange_finish(sx_exchange *exchange) {
    if (exchange->id) {
        sx_slots_remove(&exchange->server->exchanges, exchange->id);
        exchange->server->unfinished--;
    }
    exchange->id = 0;
    if (exchange->body.data) {
        sx_body_drop(exchange);
    }
    if (sx_exchange_is_unattended(exchange)) {
        exchange->wire->want_body(exchange);
    }
    sx_exchange_wake(exchange);
    release(exchange);
}

static void report_failure(sx_http_server *server, six_status status) {
    six_error *error = six_error_new(status, "handle", "a request", NULL);
    six_value argument = sx_error_value(error);
    sx_handle_emit(&server->server.handle, SX_HTTP_REQUEST_ERROR, &argument, 1);
    six_object_release(error);
}

void sx_exchange_dispatch(sx_exchange *exchange) {
    sx_http_server *server = exchange->server;
    sx_forwarded_apply(exchange);
    uint64_t limit = sx_http_setting(server, SIX_HTTP_MAX_EXCHANGES);
    bool has_place = !limit || server->unfinished < limit;
    exchange->id = has_place ? sx_slots_add(&server->exchanges, exchange) : 0;
    if (!exchange->id) {
        sx_refuse(exchange, 503, has_place ? SIX_ENOMEM : SIX_ELIMIT);
        return;
    }
    server->unfinished++;
    /* One for the handler, and one because later listeners still read the head. */
    exchange->refs += 2;
    if (server->timed || sx_http_setting(server, SIX_HTTP_LOG_FORMAT) != SIX_HTTP_LOG_TEXT) {
        exchange->started = six_now();
    }
    if (server->log.fd >= 0 && !exchange->connection->peer_name) {
        sx_log_note_peer(exchange->connection);
    }
    if (server->mounts && sx_mounts_answer(exchange)) {
        release(exchange);
        return;
    }
    six_value *request = exchange->request;
    request[SIX_REQUEST_EXCHANGE] = sx_id(exchange->id);
    request[SIX_REQUEST_CONNECTION] = sx_host(exchange->connection->attached);
    const six_value *method = &request[SIX_REQUEST_METHOD];
    const six_value *path = &request[SIX_REQUEST_PATH];
    /* Not the whole target, since a query often holds secrets. */
    sx_loop_serving(sx_loop_of(server), (six_slice){method->data, method->bits},
                    (six_slice){path->data, path->bits});
    int32_t result =
        sx_emit(&server->server.handle.object, SX_HTTP_REQUEST, request, SX_REQUEST_VALUES);
    if (result == 0) {
        sx_respond_plainly(exchange, 503, false);
    }
    if (result <= 0 && exchange->id) {
        sx_abort(exchange);
    }
    release(exchange);
    if (result < 0) {
        report_failure(server, result);
    }
    sx_loop_settle(sx_loop_of(server));
}

six_status six_http_address(six_server *server, six_exchange id, int32_t side, char *host,
                            size_t capacity, int32_t *port) {
    SX_ENTER_EXCHANGE(server, id);
    if (!exchange->connection || !sx_is_open(exchange->connection->base.stream)) {
        return SIX_ENOTCONN;
    }
    return six_stream_address(exchange->connection->base.stream, side, host, capacity, port);
}

six_status six_http_tls_info(six_server *server, six_exchange id, int32_t fact, six_buffer **out) {
    SX_ENTER_EXCHANGE(server, id);
    if (!exchange->connection || !sx_is_open(exchange->connection->base.stream)) {
        return SIX_ENOTCONN;
    }
    return six_tls_info(exchange->connection->base.stream, fact, out);
}

six_status six_http_attach(six_server *server, six_exchange id, uintptr_t user,
                           six_release release_user) {
    SX_ENTER_EXCHANGE(server, id);
    sx_http_connection *connection = exchange->connection;
    if (!connection) {
        return SIX_ECONNRESET;
    }
    if (connection->attached || connection->release_attached) {
        return SIX_EALREADY;
    }
    connection->attached = user;
    connection->release_attached = release_user;
    return SIX_OK;
}
