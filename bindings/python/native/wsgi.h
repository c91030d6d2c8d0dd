/* What the files of the WSGI adapter share. */
#pragma once

#include "native.h"

/* wsgi_queue.c: passes requests from the loop to the threads, and whole responses back. Nothing in
 * it needs the GIL. */

typedef struct sp_wsgi_queue sp_wsgi_queue;

/* The ends of a connection, by SIX_LOCAL and SIX_REMOTE. A Unix socket's have a port below 0. */
typedef struct {
    atomic_size_t refs;
    int32_t port[2];
    char host[2][SIX_ADDRESS_SIZE];
} sp_wsgi_ends;

/* A request on its way to a thread. */
typedef struct sp_wsgi_job {
    struct sp_wsgi_job *next;
    sp_wsgi_queue *queue;
    /* The arguments of "request", until the exchange is finished. */
    const six_value *head;
    sp_wsgi_ends *ends;
    /* The whole body, if it is small enough to have been read ahead. */
    six_buffer *body;
    /* Whether the loop would hear that its client has gone. */
    bool is_watched;
} sp_wsgi_job;

/* A whole response on its way to the loop: one block from malloc, with all that it points to. */
typedef struct sp_wsgi_reply {
    struct sp_wsgi_reply *next;
    six_exchange id;
    int32_t status;
    six_slice body;
    size_t header_count;
    six_header headers[];
} sp_wsgi_reply;

/* Starts to take a server's requests. Past `limit` waiting ones, the answer is 503. */
six_status sp_wsgi_queue_new(six_loop *loop, six_server *server, size_t limit, sp_wsgi_queue **out);
void sp_wsgi_queue_release(sp_wsgi_queue *queue);
/* Drops the jobs that wait, and ends every sp_wsgi_queue_wait. Closing the server does so too. */
void sp_wsgi_queue_stop(sp_wsgi_queue *queue);
/* Blocks until there may be a job, and returns true, or until the stop. Call sp_wsgi_queue_take
 * next, with `woken`. */
bool sp_wsgi_queue_wait(sp_wsgi_queue *queue);
/* Returns the next job, or null. */
sp_wsgi_job *sp_wsgi_queue_take(sp_wsgi_queue *queue, bool woken);
/* Takes over a reply, and has the loop send it within a millisecond. */
void sp_wsgi_queue_reply(sp_wsgi_queue *queue, sp_wsgi_reply *reply);
void sp_wsgi_job_free(sp_wsgi_job *job);

/* wsgi.c */

/* Interned keys of an environ, and names of methods. */
#define SP_WSGI_WORDS(X) \
    X(method, "REQUEST_METHOD") \
    X(path, "PATH_INFO") \
    X(query, "QUERY_STRING") \
    X(raw_uri, "RAW_URI") \
    X(protocol, "SERVER_PROTOCOL") \
    X(server_name, "SERVER_NAME") \
    X(server_port, "SERVER_PORT") \
    X(remote_address, "REMOTE_ADDR") \
    X(remote_port, "REMOTE_PORT") \
    X(host, "HTTP_HOST") \
    X(scheme, "wsgi.url_scheme") \
    X(https, "HTTPS") \
    X(on, "on") \
    X(input, "wsgi.input") \
    X(close, "close")

#define SP_WSGI_WORD(name, text) PyObject *name;
typedef struct {
    SP_WSGI_WORDS(SP_WSGI_WORD)
} sp_wsgi_vocabulary;
#undef SP_WSGI_WORD

extern sp_wsgi_vocabulary sp_wsgi_words;

/* Runs an application for the requests of one server, on the threads that call its `serve`. */
typedef struct {
    PyObject ob_base;
    six_server *server;
    sp_wsgi_queue *queue;
    PyObject *app;
    /* What each environ is a copy of, and the local address that it now has. */
    PyObject *template;
    char local_host[SIX_ADDRESS_SIZE];
    int32_t local_port;
    PyObject *report;
    /* Calls of the application that have not ended. */
    _Atomic Py_ssize_t running;
} sp_wsgi_dispatcher;

/* wsgi_call.c */

typedef enum {
    SP_WSGI_UNSTARTED,
    /* start_response has been called, and the head waits for the body's first bytes. */
    SP_WSGI_HELD,
    SP_WSGI_STREAMING,
    /* The exchange is finished. */
    SP_WSGI_FINISHED
} sp_wsgi_state;

/* One call of the application. Calling it is start_response. */
typedef struct {
    PyObject ob_base;
    vectorcallfunc start_response;
    sp_wsgi_dispatcher *dispatcher;
    six_exchange id;
    sp_wsgi_state state;
    int32_t status;
    /* A tuple of pairs of Latin-1 text, and the bytes in them. */
    PyObject *headers;
    size_t header_bytes;
    /* The declared length or -1, and how much of the body has been sent. */
    int64_t length;
    uint64_t sent;
    /* What has been sent since the loop last confirmed that there is room, and when that was. */
    size_t unconfirmed;
    uint64_t confirmed_at;
    bool is_head_request;
    /* Whether start_response has been called, even if that raised. */
    bool has_tried_start;
} sp_wsgi_call;

extern PyTypeObject sp_wsgi_call_type;

sp_wsgi_call *sp_wsgi_call_new(sp_wsgi_dispatcher *dispatcher, const six_value *head);
/* Blocks until there is room to write. Raises ClientDisconnected if there never will be. */
int sp_wsgi_drain(const sp_wsgi_call *call);

/* wsgi_response.c */

/* Sends part of the body, which has to be bytes. */
int sp_wsgi_write(sp_wsgi_call *call, PyObject *data);
/* Sends what the application returned, and finishes the exchange unless it fails. */
int sp_wsgi_send(sp_wsgi_call *call, PyObject *result);
/* Answers 500, or cuts the response, unless the exchange is finished. */
void sp_wsgi_abort(sp_wsgi_call *call);

/* wsgi_environ.c */

PyObject *sp_wsgi_environ(sp_wsgi_call *call, const sp_wsgi_job *job);
/* Empties the cache of keys, for a thread that ends. */
void sp_wsgi_forget_keys(void);
