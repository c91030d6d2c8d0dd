/* The trampolines, and HTTP's batches: a plain request makes no call between C and Go. */
#include "bridge.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_FIELDS = 32, FIRST_CAPACITY = 64, HTTP_2 = 20 };

six_status bridge_call(uintptr_t user, const six_value *args, size_t count) {
    return sixphase_go_call(user, (six_value *)args, count);
}

six_status bridge_work(uintptr_t user, const six_work_context *context, int64_t *result) {
    *result = 0;
    return six_work_is_cancelled(context) ? SIX_ECANCELED : sixphase_go_work(user);
}

/* The callback whose release Go sees to by itself, which spares a call from C. */
static _Thread_local uintptr_t spared;

void bridge_release(uintptr_t user) {
    if (user == spared) {
        spared = 0;
    } else {
        sixphase_go_release(user);
    }
}

static six_status call_posted(uintptr_t user, const six_value *args, size_t count) {
    (void)args;
    (void)count;
    six_status status = sixphase_go_posted(user);
    spared = user;
    return status;
}

six_status bridge_post(uintptr_t loop, uintptr_t user) {
    return six_loop_post((six_loop *)loop, call_posted, user, bridge_release);
}

int32_t bridge_cancel(uintptr_t loop, six_timer timer, uintptr_t user) {
    uintptr_t outer = spared;
    spared = user;
    six_status status = six_timer_cancel((six_loop *)loop, timer);
    bool released = !spared;
    spared = outer;
    return status < 0 ? status : released;
}

int32_t bridge_emit(uintptr_t emitter, const char *name, uintptr_t args, size_t count) {
    return six_emit((void *)emitter, name, (const six_value *)args, count);
}

void bridge_take(uintptr_t object) { six_claim_take((void *)object, 0); }

void bridge_free(uintptr_t object) { six_claim_park((void *)object, 0); }

/* Go hears of an exchange's outcome only if the client has gone. */
static six_status on_outcome(uintptr_t connection, const six_value *args, size_t count) {
    return args->kind == SIX_ERROR ? bridge_call(connection, args, count) : SIX_OK;
}

static bool make_room(bridge_batch *batch) {
    size_t capacity = batch->capacity ? 2 * batch->capacity : FIRST_CAPACITY;
    bridge_request *requests = realloc(batch->requests, capacity * sizeof *requests);
    if (requests) {
        batch->requests = requests;
        batch->capacity = capacity;
    }
    return requests;
}

static six_status on_request(uintptr_t user, const six_value *request, size_t count) {
    (void)count;
    bridge_batch *batch = (bridge_batch *)user;
    if (batch->count == batch->capacity && !make_room(batch)) {
        return SIX_ENOMEM;
    }
    six_exchange exchange = request[SIX_REQUEST_EXCHANGE].bits;
    uintptr_t connection = request[SIX_REQUEST_CONNECTION].bits;
    if (!connection) {
        connection = sixphase_go_connected(batch->user, exchange);
    }
    /* In HTTP/1 a client leaves all its exchanges at once. Go watches those of HTTP/2 itself. */
    if (request[SIX_REQUEST_VERSION].bits < HTTP_2) {
        six_http_watch(batch->server, exchange, on_outcome, connection, NULL);
    }
    batch->requests[batch->count++] = (bridge_request){request, connection};
    if (batch->count == batch->enough) {
        six_loop_stop(batch->loop);
    }
    return SIX_OK;
}

bridge_batch *bridge_batch_new(six_loop *loop, six_server *server, uintptr_t user) {
    bridge_batch *batch = calloc(1, sizeof *batch);
    if (!batch || six_on(server, "request", on_request, (uintptr_t)batch) < 0) {
        free(batch);
        return NULL;
    }
    batch->loop = loop;
    batch->server = server;
    batch->user = user;
    return batch;
}

void bridge_batch_free(bridge_batch *batch) {
    free(batch->requests);
    free(batch);
}

static inline six_status send_message(six_server *server, int32_t action,
                                      const bridge_message *head, const char *text,
                                      six_websocket **out) {
    six_header usual[USUAL_FIELDS];
    size_t count = head->field_count;
    six_header *fields = count <= USUAL_FIELDS ? usual : malloc(count * sizeof *fields);
    if (!fields) {
        return SIX_ENOMEM;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t sizes[2];
        memcpy(sizes, text, sizeof sizes);
        text += sizeof sizes;
        fields[i] = (six_header){{text, sizes[0]}, {text + sizes[0], sizes[1]}};
        text += (size_t)sizes[0] + sizes[1];
    }
    six_exchange id = head->exchange;
    six_status status;
    switch (action) {
    case BRIDGE_RESPOND:
        status = six_http_respond(server, id, head->status, fields, count, text, head->body_size);
        break;
    case BRIDGE_BEGIN:
        status = six_http_begin(server, id, head->status, fields, count);
        break;
    case BRIDGE_INFORM:
        status = six_http_inform(server, id, head->status, fields, count);
        break;
    case BRIDGE_ACCEPT:
        status = six_websocket_accept(server, id, fields, count, out);
        break;
    default:
        status = six_http_end(server, id, fields, count);
    }
    if (fields != usual) {
        free(fields);
    }
    return status;
}

six_status bridge_send(six_server *server, int32_t action, const char *message,
                       six_websocket **out) {
    bridge_message head;
    memcpy(&head, message, sizeof head);
    return send_message(server, action, &head, message + sizeof head, out);
}

void bridge_respond_all(const bridge_batch *batch, const char *messages, size_t size) {
    for (const char *end = messages + size; messages < end;) {
        bridge_message head;
        memcpy(&head, messages, sizeof head);
        messages += sizeof head;
        six_status status = send_message(batch->server, BRIDGE_RESPOND, &head, messages, NULL);
        if (status < 0 && six_http_abort(batch->server, head.exchange) == SIX_OK) {
            sixphase_go_refused(batch->user, status);
        }
        messages += (size_t)head.fields_size + head.body_size;
    }
}
