/* Between the loop and the threads that run a WSGI application. Nothing here touches Python.
 *
 * Only one thread can have the GIL, so only one is woken at a time. When it takes a job and more
 * wait, it wakes another, which then waits for the GIL and so takes over as soon as a view blocks.
 * Quick views thus run in a row on one thread, and their replies go back together. */
#include "wsgi.h"

#include <pthread.h>

enum { MAX_READ_AHEAD = 64 * 1024, REPLY_DELAY_NS = 1000000, PATROL_DELAY_NS = 25000000 };

/* How the loop will come for the replies. */
typedef enum { UNARRANGED, BY_TIMER, BY_POST } collection;

struct sp_wsgi_queue {
    atomic_size_t refs;
    six_loop *loop;
    six_server *server;
    size_t limit;
    /* The loop's own. */
    bool hand_over_due;
    six_timer timer;
    six_timer patrol;
    /* The lock guards the rest. */
    pthread_mutex_t lock;
    pthread_cond_t has_jobs;
    sp_wsgi_job *jobs;
    sp_wsgi_job **jobs_end;
    size_t waiting;
    sp_wsgi_reply *replies;
    sp_wsgi_reply **replies_end;
    collection collection;
    /* Whether a thread has left its wait, and has yet to take a job. */
    bool has_standby;
    bool stopped;
};

static void release_ends(uintptr_t user) {
    sp_wsgi_ends *ends = (sp_wsgi_ends *)user;
    if (ends && atomic_fetch_sub(&ends->refs, 1) == 1) {
        free(ends);
    }
}

void sp_wsgi_job_free(sp_wsgi_job *job) {
    release_ends((uintptr_t)job->ends);
    six_object_release(job->body);
    free(job);
}

void sp_wsgi_queue_release(sp_wsgi_queue *queue) {
    if (!queue || atomic_fetch_sub(&queue->refs, 1) > 1) {
        return;
    }
    while (queue->replies) {
        sp_wsgi_reply *unsent = queue->replies;
        queue->replies = unsent->next;
        free(unsent);
    }
    six_object_release(queue->server);
    six_object_release(queue->loop);
    free(queue);
}

static void release_queue(uintptr_t user) { sp_wsgi_queue_release((sp_wsgi_queue *)user); }

void sp_wsgi_queue_stop(sp_wsgi_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopped = true;
    while (queue->jobs) {
        sp_wsgi_job *job = queue->jobs;
        queue->jobs = job->next;
        sp_wsgi_job_free(job);
    }
    queue->jobs_end = &queue->jobs;
    queue->waiting = 0;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_jobs);
}

bool sp_wsgi_queue_wait(sp_wsgi_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopped && (!queue->jobs || queue->has_standby)) {
        pthread_cond_wait(&queue->has_jobs, &queue->lock);
    }
    queue->has_standby = true;
    bool goes_on = !queue->stopped;
    pthread_mutex_unlock(&queue->lock);
    return goes_on;
}

sp_wsgi_job *sp_wsgi_queue_take(sp_wsgi_queue *queue, bool woken) {
    pthread_mutex_lock(&queue->lock);
    sp_wsgi_job *job = queue->jobs;
    if (job) {
        queue->jobs = job->next;
        queue->jobs_end = job->next ? queue->jobs_end : &queue->jobs;
        queue->waiting--;
    }
    queue->has_standby &= !woken;
    bool needs_standby = woken && queue->jobs;
    pthread_mutex_unlock(&queue->lock);
    if (needs_standby) {
        pthread_cond_signal(&queue->has_jobs);
    }
    return job;
}

static void send_reply(six_server *server, const sp_wsgi_reply *reply) {
    six_status status = six_http_respond(server, reply->id, reply->status, reply->headers,
                                         reply->header_count, reply->body.data, reply->body.size);
    /* The exchange is still there only if the response was refused, as for a huge head. */
    if (status < 0 && six_http_abort(server, reply->id) == SIX_OK) {
        six_error *error = six_error_new(status, "send", "the application's response", NULL);
        six_emit(server, "requestError", &(six_value){.kind = SIX_ERROR, .data = error}, 1);
        six_object_release(error);
    }
}

static six_status on_timer(uintptr_t user, const six_value *args, size_t count);

/* Sends the replies. While several jobs wait, a timer fetches the next ones, so that the loop is
 * not woken for each. */
static void collect(sp_wsgi_queue *queue, bool has_new_jobs) {
    pthread_mutex_lock(&queue->lock);
    sp_wsgi_reply *replies = queue->replies;
    queue->replies = NULL;
    queue->replies_end = &queue->replies;
    bool is_busy = queue->waiting > 1 && (replies || has_new_jobs);
    if (is_busy && !queue->timer &&
        six_timer_start(queue->loop, REPLY_DELAY_NS, on_timer, (uintptr_t)queue, release_queue,
                        &queue->timer) >= 0) {
        queue->refs++;
    }
    queue->collection = queue->timer ? BY_TIMER : UNARRANGED;
    pthread_mutex_unlock(&queue->lock);
    while (replies) {
        sp_wsgi_reply *reply = replies;
        replies = reply->next;
        send_reply(queue->server, reply);
        free(reply);
    }
}

static six_status on_timer(uintptr_t user, const six_value *Py_UNUSED(args),
                           size_t Py_UNUSED(count)) {
    sp_wsgi_queue *queue = (sp_wsgi_queue *)user;
    queue->timer = 0;
    collect(queue, false);
    return SIX_OK;
}

static six_status on_post(uintptr_t user, const six_value *Py_UNUSED(args),
                          size_t Py_UNUSED(count)) {
    collect((sp_wsgi_queue *)user, false);
    return SIX_OK;
}

void sp_wsgi_queue_reply(sp_wsgi_queue *queue, sp_wsgi_reply *reply) {
    reply->next = NULL;
    pthread_mutex_lock(&queue->lock);
    *queue->replies_end = reply;
    queue->replies_end = &reply->next;
    bool posts = queue->collection == UNARRANGED || (queue->collection == BY_TIMER && !queue->jobs);
    if (posts) {
        queue->collection = BY_POST;
        queue->refs++;
    }
    pthread_mutex_unlock(&queue->lock);
    if (posts && six_loop_post(queue->loop, on_post, (uintptr_t)queue, release_queue) < 0) {
        pthread_mutex_lock(&queue->lock);
        queue->collection = UNARRANGED;
        pthread_mutex_unlock(&queue->lock);
        sp_wsgi_queue_release(queue);
    }
}

/* What names a watched job, which a thread may take and free at any time. */
typedef struct {
    sp_wsgi_queue *queue;
    six_exchange id;
} ticket;

static void release_ticket(uintptr_t user) {
    sp_wsgi_queue_release(((ticket *)user)->queue);
    free((ticket *)user);
}

/* Drops a job that still waits when its client has gone. One that has half-closed has not. */
static six_status on_outcome(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    if (args[0].kind != SIX_ERROR || six_error_status(args[0].data) != SIX_ECONNRESET) {
        return SIX_OK;
    }
    const ticket *watched = (ticket *)user;
    sp_wsgi_queue *queue = watched->queue;
    pthread_mutex_lock(&queue->lock);
    sp_wsgi_job **link = &queue->jobs;
    while (*link && (*link)->head[SIX_REQUEST_EXCHANGE].bits != watched->id) {
        link = &(*link)->next;
    }
    sp_wsgi_job *job = *link;
    if (job) {
        *link = job->next;
        queue->jobs_end = job->next ? queue->jobs_end : link;
        queue->waiting--;
    }
    pthread_mutex_unlock(&queue->lock);
    if (job) {
        sp_wsgi_job_free(job);
        six_http_abort(queue->server, watched->id);
    }
    return SIX_OK;
}

static bool watch(sp_wsgi_queue *queue, six_exchange id) {
    ticket *watched = malloc(sizeof *watched);
    if (!watched) {
        return false;
    }
    *watched = (ticket){queue, id};
    if (six_http_watch(queue->server, id, on_outcome, (uintptr_t)watched, release_ticket) < 0) {
        free(watched);
        return false;
    }
    queue->refs++;
    return true;
}

/* Only the jobs that are found waiting are watched, so those that pass straight on cost nothing. */
static six_status on_patrol(uintptr_t user, const six_value *Py_UNUSED(args),
                            size_t Py_UNUSED(count)) {
    sp_wsgi_queue *queue = (sp_wsgi_queue *)user;
    queue->patrol = 0;
    pthread_mutex_lock(&queue->lock);
    for (sp_wsgi_job *job = queue->jobs; job; job = job->next) {
        job->is_watched = job->is_watched || watch(queue, job->head[SIX_REQUEST_EXCHANGE].bits);
    }
    pthread_mutex_unlock(&queue->lock);
    return SIX_OK;
}

static six_status hand_over(uintptr_t user, const six_value *Py_UNUSED(args),
                            size_t Py_UNUSED(count)) {
    sp_wsgi_queue *queue = (sp_wsgi_queue *)user;
    queue->hand_over_due = false;
    collect(queue, true);
    pthread_cond_signal(&queue->has_jobs);
    if (!queue->patrol && six_timer_start(queue->loop, PATROL_DELAY_NS, on_patrol, user,
                                          release_queue, &queue->patrol) >= 0) {
        queue->refs++;
    }
    return SIX_OK;
}

static void refuse(const sp_wsgi_queue *queue, six_exchange id) {
    static const char name[] = "content-type";
    static const char value[] = "text/plain; charset=utf-8";
    const six_header type = {{name, sizeof name - 1}, {value, sizeof value - 1}};
    const char *reason = six_http_reason(503);
    six_http_respond(queue->server, id, 503, &type, 1, reason, strlen(reason));
}

/* Takes over a job. A thread is woken once, after all of this turn's reads. */
static void enqueue(sp_wsgi_job *job) {
    sp_wsgi_queue *queue = job->queue;
    if (!queue->hand_over_due &&
        six_immediate_start(queue->loop, hand_over, (uintptr_t)queue, release_queue, NULL) >= 0) {
        queue->hand_over_due = true;
        queue->refs++;
    }
    pthread_mutex_lock(&queue->lock);
    bool has_room = queue->hand_over_due && !queue->stopped && queue->waiting < queue->limit;
    if (has_room) {
        *queue->jobs_end = job;
        queue->jobs_end = &job->next;
        queue->waiting++;
    }
    pthread_mutex_unlock(&queue->lock);
    if (!has_room) {
        refuse(queue, job->head[SIX_REQUEST_EXCHANGE].bits);
        sp_wsgi_job_free(job);
    }
}

static six_status on_body(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_wsgi_job *job = (sp_wsgi_job *)user;
    if (args[0].kind == SIX_NULL) {
        six_buffer_new(args[1].data, args[1].bits, &job->body);
    }
    return SIX_OK;
}

/* As a release, it runs also if the loop closes before the read completes. */
static void after_body(uintptr_t user) {
    sp_wsgi_job *job = (sp_wsgi_job *)user;
    sp_wsgi_queue *queue = job->queue;
    if (job->body) {
        enqueue(job);
    } else {
        six_http_abort(queue->server, job->head[SIX_REQUEST_EXCHANGE].bits);
        sp_wsgi_job_free(job);
    }
    sp_wsgi_queue_release(queue);
}

/* A small body arrives before its request takes a thread, unless the client waits to be asked. */
static bool is_read_ahead(const six_value *head) {
    int64_t length = (int64_t)head[SIX_REQUEST_BODY_LENGTH].bits;
    if (length <= 0 || length > MAX_READ_AHEAD) {
        return false;
    }
    const six_value *fields = head[SIX_REQUEST_HEADERS].data;
    for (size_t i = 0; i < head[SIX_REQUEST_HEADERS].bits; i += 2) {
        if (fields[i].bits == strlen("expect") &&
            !memcmp(fields[i].data, "expect", fields[i].bits)) {
            return false;
        }
    }
    return true;
}

static sp_wsgi_ends *ends_of(six_server *server, const six_value *head) {
    sp_wsgi_ends *ends = (sp_wsgi_ends *)(uintptr_t)head[SIX_REQUEST_CONNECTION].bits;
    if (ends) {
        ends->refs++;
        return ends;
    }
    if (!(ends = malloc(sizeof *ends))) {
        return NULL;
    }
    six_exchange id = head[SIX_REQUEST_EXCHANGE].bits;
    for (int32_t side = SIX_LOCAL; side <= SIX_REMOTE; side++) {
        if (six_http_address(server, id, side, ends->host[side], SIX_ADDRESS_SIZE,
                             &ends->port[side]) < 0) {
            ends->host[side][0] = '\0';
            ends->port[side] = -1;
        }
    }
    atomic_init(&ends->refs,
                six_http_attach(server, id, (uintptr_t)ends, release_ends) < 0 ? 1 : 2);
    return ends;
}

static six_status on_request(uintptr_t user, const six_value *head, size_t Py_UNUSED(count)) {
    sp_wsgi_queue *queue = (sp_wsgi_queue *)user;
    sp_wsgi_job *job = malloc(sizeof *job);
    if (!job) {
        return SIX_ENOMEM;
    }
    *job = (sp_wsgi_job){.queue = queue, .head = head, .ends = ends_of(queue->server, head)};
    if (!job->ends) {
        free(job);
        return SIX_ENOMEM;
    }
    if (is_read_ahead(head) && six_http_read_all(queue->server, head[SIX_REQUEST_EXCHANGE].bits,
                                                 on_body, (uintptr_t)job, after_body) >= 0) {
        queue->refs++;
    } else {
        enqueue(job);
    }
    return SIX_OK;
}

static void after_last_request(uintptr_t user) {
    sp_wsgi_queue_stop((sp_wsgi_queue *)user);
    release_queue(user);
}

six_status sp_wsgi_queue_new(six_loop *loop, six_server *server, size_t limit,
                             sp_wsgi_queue **out) {
    sp_wsgi_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        return SIX_ENOMEM;
    }
    *queue = (sp_wsgi_queue){.refs = 2,
                             .loop = loop,
                             .server = server,
                             .limit = limit,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_jobs = PTHREAD_COND_INITIALIZER,
                             .jobs_end = &queue->jobs,
                             .replies_end = &queue->replies};
    six_status status = six_emitter_add(server, "request", 0, on_request, (uintptr_t)queue,
                                        after_last_request, NULL);
    if (status < 0) {
        free(queue);
        return status;
    }
    six_object_retain(loop);
    six_object_retain(server);
    *out = queue;
    return SIX_OK;
}
