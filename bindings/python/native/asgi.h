/* What the files of the ASGI adapter share. */
#pragma once

#include "names.h"

/* The interned keys and values of scopes and messages. */
#define SP_ASGI_WORDS(X) \
    X(type, "type") \
    X(asgi, "asgi") \
    X(extensions, "extensions") \
    X(state, "state") \
    X(http_version, "http_version") \
    X(scheme, "scheme") \
    X(method, "method") \
    X(path, "path") \
    X(raw_path, "raw_path") \
    X(query_string, "query_string") \
    X(headers, "headers") \
    X(client, "client") \
    X(server, "server") \
    X(status, "status") \
    X(body, "body") \
    X(more_body, "more_body") \
    X(trailers, "trailers") \
    X(more_trailers, "more_trailers") \
    X(links, "links") \
    X(get, "GET") \
    X(version_10, "1.0") \
    X(version_2, "2") \
    X(request, "http.request") \
    X(disconnect, "http.disconnect") \
    X(response_start, "http.response.start") \
    X(response_body, "http.response.body") \
    X(response_trailers, "http.response.trailers") \
    X(pathsend, "http.response.pathsend") \
    X(early_hint, "http.response.early_hint") \
    X(blocking, "_asyncio_future_blocking") \
    X(done, "done") \
    X(set_result, "set_result")

#define SP_ASGI_WORD(name, text) PyObject *name;
typedef struct {
    SP_ASGI_WORDS(SP_ASGI_WORD)
} sp_asgi_words;
#undef SP_ASGI_WORD

extern sp_asgi_words sp_words;

typedef struct sp_request sp_request;

/* Runs an application for the requests of one server. */
typedef struct {
    PyObject ob_base;
    sp_loop *loop;
    six_server *server;
    PyObject *app;
    /* What runs in its place for a WebSocket handshake. */
    PyObject *websocket_app;
    /* What each scope is a copy of, and the dicts in it of which each gets a copy too. */
    PyObject *scope;
    PyObject *versions;
    PyObject *extensions;
    PyObject *state;
    /* Bytes to put before each path, decoded and not. */
    PyObject *root_path;
    PyObject *raw_root_path;
    PyObject *context;
    PyObject *report;
    /* The requests whose application has not returned. The list owns a reference to each. */
    sp_request *running;
    /* Those that wait to start, in a check phase. */
    sp_request *first_unstarted;
    sp_request *last_unstarted;
    sp_names header_names;
} sp_dispatcher;

typedef enum {
    SP_RESPONSE_NONE,
    /* Its head is kept back, to leave in one call with a body that follows at once. */
    SP_RESPONSE_HELD,
    SP_RESPONSE_STREAMING,
    SP_RESPONSE_TRAILING,
    /* From here on the exchange is finished. */
    SP_RESPONSE_COMPLETE,
    SP_RESPONSE_ABORTED
} sp_response_state;

/* One call of the application, and the coroutine of its task.
 *
 * The collector does not track it: it is reachable from its dispatcher until the application
 * returns, and then lets go of all that could lead back to it. */
struct sp_request {
    PyObject ob_base;
    sp_dispatcher *dispatcher;
    sp_request *next;
    sp_request **link;
    sp_request *next_unstarted;
    six_exchange id;
    /* The arguments of "request", until the exchange is finished. */
    const six_value *head;
    /* The connection's (client, server). */
    PyObject *addresses;
    PyObject *method;
    PyObject *raw_path;
    PyObject *task;
    PyObject *coroutine;
    /* The futures of the calls that wait. Any news wakes them all, to look again. */
    PyObject *waiters;
    /* A part of the body that a read has brought and no `receive` has taken. */
    PyObject *part;
    /* The held head's fields, and later the trailer's. */
    PyObject *fields;
    int32_t status;
    sp_response_state response;
    /* Bytes sent and received since the last pause, and parts sent to a client that has gone. */
    size_t burst;
    uint32_t dropped;
    bool has_trailers;
    bool has_body;
    bool body_ended;
    /* Which of the exchange's completions have been asked for. */
    bool reading;
    bool draining;
    bool watched;
    /* The client sends no more; and, with `gone`, reads no more either. */
    bool peer_ended;
    bool gone;
    bool told_disconnect;
    /* Whether its own task is running. */
    bool stepping;
};

/* What a call of `send` or `receive` does next. */
typedef enum { SP_FAILED = -1, SP_DONE, SP_WAIT, SP_PAUSE } sp_outcome;

/* Past this many bytes a call lets the loop turn, so that a fast client cannot starve the rest. */
enum { SP_BURST_LIMIT = 256 * 1024 };

static inline bool sp_request_is_finished(const sp_request *request) {
    return request->response >= SP_RESPONSE_COMPLETE;
}

/* asgi_scope.c */

/* Returns the (client, server) of a request's connection. */
PyObject *sp_asgi_addresses(const sp_dispatcher *dispatcher, const six_value *head);
/* Makes the scope, and notes the request's method and raw path. */
PyObject *sp_asgi_scope(sp_request *request);

/* asgi_request.c */

extern PyTypeObject sp_request_type;

/* Returns a reference borrowed from the dispatcher's list. */
sp_request *sp_request_new(sp_dispatcher *dispatcher, const six_value *head);
/* Finishes the exchange, reports the exception that is set, if any, and leaves the list. */
void sp_request_end(sp_request *request);

/* asgi_call.c */

extern PyTypeObject sp_call_type;
extern PyMethodDef sp_receive_definition;
extern PyMethodDef sp_send_definition;

/* These make a coroutine of a type that has am_send. */
PyObject *sp_coroutine_send(PyObject *self, PyObject *value);
PyObject *sp_coroutine_next(PyObject *self);
/* Raises what a call of `throw` asks for. */
void sp_coroutine_raise(PyObject *const *args, Py_ssize_t count);

/* Resumes the calls that wait. It keeps an exception that is set. */
void sp_request_wake(sp_request *request);
/* Asks for one of the exchange's completions, which holds the request meanwhile. */
typedef six_status (*sp_completion)(six_server *, six_exchange, six_callback, uintptr_t,
                                    six_release);
six_status sp_request_await(sp_request *request, sp_completion start, six_callback callback);

/* asgi_receive.c */

sp_outcome sp_asgi_receive(sp_request *request, PyObject **message);
/* Starts to watch for the client's leaving, unless it has. */
void sp_request_watch(sp_request *request);

/* asgi_send.c */

sp_outcome sp_asgi_send(sp_request *request, PyObject *message);
bool sp_is_pathsend(PyObject *message);
/* Sends a head that is held. */
int sp_response_begin(sp_request *request);
/* Notes that the exchange has been finished some other way. */
void sp_response_let_go(sp_request *request);
/* Answers 500, or cuts the response, unless the exchange is finished. */
void sp_response_abort(sp_request *request);
