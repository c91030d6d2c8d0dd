/* The hand-written C under the Go package: the trampolines, and HTTP's batches. */
#pragma once

#include <sixphase.h>

/* Go's exported functions. */
six_status sixphase_go_call(uintptr_t user, six_value *args, size_t count);
void sixphase_go_release(uintptr_t user);
six_status sixphase_go_posted(uintptr_t user);
six_status sixphase_go_work(uintptr_t user);
uintptr_t sixphase_go_connected(uintptr_t server, six_exchange exchange);
void sixphase_go_refused(uintptr_t server, six_status status);

/* The same, in the shapes of six_callback, six_release and six_work. */
six_status bridge_call(uintptr_t user, const six_value *args, size_t count);
void bridge_release(uintptr_t user);
six_status bridge_work(uintptr_t user, const six_work_context *context, int64_t *result);

/* The functions below take objects as numbers, which cgo need not check. */

/* six_loop_post. If the post is made, sixphase_go_posted stands for both the call and the release.
 */
six_status bridge_post(uintptr_t loop, uintptr_t user);

/* six_timer_cancel. It returns 1 in the place of calling sixphase_go_release, which for a timer
 * that is running comes later. */
int32_t bridge_cancel(uintptr_t loop, six_timer timer, uintptr_t user);

int32_t bridge_emit(uintptr_t emitter, const char *name, uintptr_t args, size_t count);

/* Takes a free claim for this thread, and frees it again. */
void bridge_take(uintptr_t object);
void bridge_free(uintptr_t object);

typedef struct {
    /* The arguments of "request". */
    const six_value *values;
    uintptr_t connection;
} bridge_request;

/* The requests that a server has emitted since Go last took them. */
typedef struct {
    six_loop *loop;
    six_server *server;
    uintptr_t user;
    bridge_request *requests;
    size_t count;
    size_t capacity;
    /* The count at which the turn reads no further connection, or 0. */
    size_t enough;
} bridge_batch;

/* Starts collecting a server's requests. The caller frees the batch once the server has closed. */
bridge_batch *bridge_batch_new(six_loop *loop, six_server *server, uintptr_t user);
void bridge_batch_free(bridge_batch *batch);

/* What bridge_send does with a message. */
enum { BRIDGE_RESPOND, BRIDGE_BEGIN, BRIDGE_INFORM, BRIDGE_END, BRIDGE_ACCEPT };

/* A message is this, then its fields, then its body, with no alignment. A field is two uint32_t
 * sizes, then its name and its value. */
typedef struct {
    six_exchange exchange;
    int32_t status;
    uint32_t field_count;
    uint32_t fields_size;
    uint32_t body_size;
} bridge_message;

/* Passes one message to the function that `action` names, and returns what that does. Only
 * BRIDGE_ACCEPT uses `out`. */
six_status bridge_send(six_server *server, int32_t action, const char *message,
                       six_websocket **out);

/* Sends a run of whole responses. An invalid one aborts its exchange, and is reported to Go. */
void bridge_respond_all(const bridge_batch *batch, const char *messages, size_t size);
