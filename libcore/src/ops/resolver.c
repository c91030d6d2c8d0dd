/* Resolvers and their queries. */
#include "ops/servers.h"

#include "ops/records.h"

#include <sixphase/dns.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Well below the 65,536 ids that a query can have. */
enum { MAX_UNANSWERED = 16384, REVERSE_NAME_SIZE = 80 };

#define DEFAULT_TIMEOUT (10 * SX_SECOND)

struct six_resolver {
    sx_handle handle;
    /* Null until the next query needs it. Queries keep the one that they were sent with. */
    sx_servers *servers;
    sx_server_list list;
    uint64_t timeout;
    /* What the system's configuration file was when `servers` read it. */
    struct stat configuration;
    sx_link queries;
    size_t unanswered;
};

typedef struct query query;

/* What c-ares holds for a query. It cannot cancel one, so this outlives a query that ends early. */
typedef struct {
    query *query;
    six_resolver *resolver;
} ticket;

struct query {
    sx_request request;
    sx_link link;
    sx_timer deadline;
    six_resolver *resolver;
    sx_servers *servers;
    ticket *ticket;
};

static void reconfigure(six_resolver *resolver) {
    sx_servers_release(resolver->servers);
    resolver->servers = NULL;
}

static void stop_resolver(sx_object *object) {
    six_resolver *resolver = (six_resolver *)object;
    for (sx_link *link = resolver->queries.next; link != &resolver->queries; link = link->next) {
        sx_job_cancel(&SX_CONTAINER(link, query, link)->request.job);
    }
    void **own = &sx_loop_of(resolver)->parts[SX_PART_RESOLVER];
    *own = *own == resolver ? NULL : *own;
    reconfigure(resolver);
}

static const sx_class resolver_class = {SX_HANDLE_CLASS, .name = "resolver", .stop = stop_resolver};

static six_resolver *new_resolver(six_loop *loop) {
    six_resolver *resolver = sx_handle_new(loop, &resolver_class, sizeof *resolver);
    if (resolver) {
        resolver->timeout = DEFAULT_TIMEOUT;
        sx_link_init(&resolver->queries);
    }
    return resolver;
}

static void follow_configuration(six_resolver *resolver) {
    struct stat now = {0};
    const struct stat *before = &resolver->configuration;
    stat("/etc/resolv.conf", &now);
    if (now.st_ino != before->st_ino || now.st_dev != before->st_dev ||
        now.st_size != before->st_size || now.st_ctim.tv_sec != before->st_ctim.tv_sec ||
        now.st_ctim.tv_nsec != before->st_ctim.tv_nsec) {
        resolver->configuration = now;
        reconfigure(resolver);
    }
}

static six_status status_of(sx_request *request, int code) {
    switch (code) {
    case ARES_ENOTFOUND:
        return SIX_ENOTFOUND;
    case ARES_ENODATA:
        return SIX_ENODATA;
    case ARES_ENOMEM:
        return SIX_ENOMEM;
    case ARES_ECONNREFUSED:
        SX_TRY(sx_servers_shortage(((query *)request)->servers));
        return sx_request_fail(request, SIX_ECONNREFUSED,
                               "no name server can be reached, or will answer");
    case ARES_EBADNAME:
        return sx_request_fail(request, SIX_EINVAL, "the name is malformed");
    default:
        return sx_request_fail(request, SIX_EDNS, ares_strerror(code));
    }
}

static void ask(query *self);

static void answered(void *context, int code, int timeouts, unsigned char *message, int size) {
    (void)timeouts;
    ticket *held = context;
    query *self = held->query;
    /* Newer c-ares shortens its rounds for a server that has been quick. Our deadline decides. */
    if (code == ARES_ETIMEOUT && self && self->request.job.state == SX_JOB_HELD) {
        ask(self);
        return;
    }
    held->resolver->unanswered--;
    free(held);
    if (!self) {
        return;
    }
    self->ticket = NULL;
    sx_request *request = &self->request;
    if (request->job.state == SX_JOB_HELD) {
        int type = (int)request->given.numbers[0];
        sx_job_end(&request->job, code == ARES_SUCCESS
                                      ? sx_records_read(request, type, message, (size_t)size)
                                      : status_of(request, code));
    }
}

static void time_out(sx_timer *timer) {
    sx_job *job = &SX_CONTAINER(timer, query, deadline)->request.job;
    if (job->state == SX_JOB_HELD) {
        sx_job_end(job, SIX_ETIMEDOUT);
    }
}

static void conclude(sx_request *request) {
    query *self = (query *)request;
    if (self->ticket) {
        self->ticket->query = NULL;
    }
    sx_timer_stop(request->job.loop, &self->deadline);
    sx_unlink(&self->link);
    sx_servers_release(self->servers);
    sx_handle_unhold(&self->resolver->handle);
}

static const sx_request_kind query_kind = {.operation = "resolve", .conclude = conclude};

/* Returns the name under which an IP address has its PTR record, or `name` if it is no address. */
static const char *reverse(const char *name, char room[REVERSE_NAME_SIZE]) {
    uint8_t bytes[16];
    if (inet_pton(AF_INET, name, bytes) == 1) {
        (void)snprintf(room, REVERSE_NAME_SIZE, "%d.%d.%d.%d.in-addr.arpa", bytes[3], bytes[2],
                       bytes[1], bytes[0]);
        return room;
    }
    if (inet_pton(AF_INET6, name, bytes) != 1) {
        return name;
    }
    for (size_t i = 0; i < 16; i++) {
        (void)snprintf(room + 4 * i, 5, "%x.%x.", bytes[15 - i] & 15, bytes[15 - i] >> 4);
    }
    memcpy(room + 64, "ip6.arpa", sizeof "ip6.arpa");
    return room;
}

static void ask(query *self) {
    char room[REVERSE_NAME_SIZE];
    const char *name = self->request.given.name;
    int type = (int)self->request.given.numbers[0];
    sx_servers_ask(self->servers, type == SIX_DNS_PTR ? reverse(name, room) : name, type, answered,
                   self->ticket);
}

static void send_query(six_resolver *resolver, query *self) {
    six_loop *loop = sx_loop_of(resolver);
    self->resolver = resolver;
    sx_list_append(&resolver->queries, &self->link);
    sx_handle_hold(&resolver->handle);
    if (!resolver->list.count) {
        follow_configuration(resolver);
    }
    if (!resolver->servers) {
        resolver->servers = sx_servers_new(loop, &resolver->list, resolver->timeout);
    }
    self->ticket = resolver->servers ? malloc(sizeof *self->ticket) : NULL;
    if (!self->ticket) {
        sx_job_end(&self->request.job, SIX_ENOMEM);
        return;
    }
    *self->ticket = (ticket){self, resolver};
    resolver->unanswered++;
    self->servers = resolver->servers;
    sx_servers_retain(self->servers);
    self->deadline.fire = time_out;
    sx_timer_set(loop, &self->deadline, sx_after(six_now(), resolver->timeout));
    ask(self);
}

six_status six_dns_resolve(six_loop *loop, six_resolver *resolver, const char *name, int32_t type,
                           six_callback done, uintptr_t user, six_release release, six_job *out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!name || !sx_is_record_type(type) ||
        (resolver && (!sx_is(resolver, &resolver_class) || sx_loop_of(resolver) != loop))) {
        return SIX_EINVAL;
    }
    void **own = &loop->parts[SX_PART_RESOLVER];
    if (!resolver && !(resolver = *own) && !(resolver = *own = new_resolver(loop))) {
        return SIX_ENOMEM;
    }
    if (!sx_is_open(resolver)) {
        return SIX_ECLOSED;
    }
    if (resolver->unanswered >= MAX_UNANSWERED) {
        return SIX_ELIMIT;
    }
    sx_request *request;
    SX_TRY(sx_request_new(loop, &query_kind, sizeof(query),
                          &(sx_arguments){.name = name, .numbers = {(uint64_t)type}},
                          (sx_callback){done, user, release}, &request));
    send_query(resolver, (query *)request);
    if (out) {
        *out = request->job.id;
    }
    return SIX_OK;
}

six_status six_resolver_new(six_loop *loop, six_resolver **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    six_resolver *resolver = new_resolver(loop);
    if (!resolver) {
        return SIX_ENOMEM;
    }
    six_object_retain(resolver);
    *out = resolver;
    return SIX_OK;
}

six_status six_resolver_set_servers(six_resolver *resolver, const char *servers) {
    SX_ENTER(resolver, &resolver_class);
    sx_server_list list;
    SX_TRY(sx_server_list_parse(&list, servers));
    resolver->list = list;
    reconfigure(resolver);
    return SIX_OK;
}

six_status six_resolver_set_timeout(six_resolver *resolver, uint64_t timeout_ns) {
    SX_ENTER(resolver, &resolver_class);
    if (!timeout_ns) {
        return SIX_ERANGE;
    }
    resolver->timeout = timeout_ns;
    reconfigure(resolver);
    return SIX_OK;
}
