/* The primary's listening sockets, and which workers have asked for each. */
#include "cluster/primary.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_SUBSCRIPTIONS = 256, MAX_PORTS = 1024 };

/* A new worker is ready at its first address, and may take a moment to ask for the next. */
#define UNUSED_LIFETIME (5 * SX_SECOND)

sx_port *sx_port_numbered(six_cluster *cluster, uint32_t number) {
    SX_EACH (sx_port, port, &cluster->ports, link) {
        if (port->number == number) {
            return port;
        }
    }
    return NULL;
}

static bool is_subscribed(const six_worker *worker, const sx_port *port) {
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        if (subscription->port == port) {
            return true;
        }
    }
    return false;
}

/* A worker that asks for port 0 twice gets two ports, and every worker gets the same two. */
static sx_port *find_port(const six_worker *worker, const sx_address *address, ino_t socket) {
    SX_EACH (sx_port, port, &worker->cluster->ports, link) {
        bool same = socket ? port->socket == socket
                           : !port->socket && (sx_same_address(&port->asked, address) ||
                                               sx_same_address(&port->binding.address, address));
        if (same && !is_subscribed(worker, port)) {
            return port;
        }
    }
    return NULL;
}

static six_status open_port(six_cluster *cluster, const sx_binding *wanted, int passed,
                            ino_t socket, int backlog, sx_port **out) {
    size_t count = 0;
    for (const sx_link *link = cluster->ports.next; link != &cluster->ports; link = link->next) {
        count++;
    }
    sx_port *port = count < MAX_PORTS ? calloc(1, sizeof *port) : NULL;
    if (!port) {
        return count < MAX_PORTS ? SIX_ENOMEM : SIX_ELIMIT;
    }
    port->binding = *wanted;
    port->asked = wanted->address;
    int fd = passed < 0 ? sx_binding_listen(&port->binding, backlog)
                        : sx_binding_adopt(&port->binding, passed, backlog);
    if (fd < 0) {
        free(port);
        return fd;
    }
    port->cluster = cluster;
    port->number = ++cluster->last_port;
    port->socket = socket;
    port->shared = cluster->settings[SIX_CLUSTER_POLICY] == SIX_POLICY_SHARED;
    port->last_accepts = backlog < INT32_MAX ? backlog + 1 : backlog;
    sx_link_init(&port->subscriptions);
    sx_dispatch_init_port(port, fd);
    sx_list_append(&cluster->ports, &port->link);
    *out = port;
    return SIX_OK;
}

six_status sx_ports_subscribe(six_worker *worker, uint64_t request, const sx_binding *wanted,
                              int fd, int backlog, sx_subscription **out) {
    struct stat info = {0};
    if (fd >= 0 && fstat(fd, &info) < 0) {
        return sx_errno();
    }
    if (worker->subscription_count == MAX_SUBSCRIPTIONS) {
        return SIX_ELIMIT;
    }
    sx_port *port = find_port(worker, &wanted->address, info.st_ino);
    SX_TRY(port ? SIX_OK : open_port(worker->cluster, wanted, fd, info.st_ino, backlog, &port));
    sx_subscription *subscription = malloc(sizeof *subscription);
    if (!subscription) {
        return SIX_ENOMEM;
    }
    *subscription = (sx_subscription){.port = port, .worker = worker, .request = request};
    sx_link_init(&subscription->batch);
    sx_list_append(&port->subscriptions, &subscription->of_port);
    sx_list_append(&worker->subscriptions, &subscription->of_worker);
    worker->subscription_count++;
    *out = subscription;
    return SIX_OK;
}

void sx_ports_activate(sx_subscription *subscription) {
    six_worker *worker = subscription->worker;
    const sx_port *port = subscription->port;
    if (worker->state != SIX_STATE_READY || !subscription->listening) {
        return;
    }
    if (port->shared && port->io.fd >= 0) {
        six_value request = sx_integer((int64_t)subscription->request);
        sx_send_fields(&worker->wire, SX_FRAME_SHARE, &request, 1, port->io.fd);
    }
    sx_dispatch(worker->cluster);
}

void sx_ports_unsubscribe(sx_subscription *subscription) {
    subscription->worker->subscription_count--;
    sx_cluster_wake(subscription->worker->cluster);
    sx_unlink(&subscription->of_port);
    sx_unlink(&subscription->of_worker);
    free(subscription);
}

void sx_ports_unsubscribe_all(six_worker *worker) {
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        sx_ports_unsubscribe(subscription);
    }
}

void sx_port_stop_listening(sx_port *port) {
    sx_binding_remove(&port->binding);
    sx_io_close(&port->io);
    sx_timer_stop(sx_loop_of(port->cluster), &port->retry);
}

static void close_port(sx_port *port) {
    sx_port_stop_listening(port);
    SX_EACH (sx_subscription, subscription, &port->subscriptions, of_port) {
        sx_ports_unsubscribe(subscription);
    }
    SX_EACH (sx_parcel, parcel, &port->waiting, link) {
        sx_parcel_free(parcel);
    }
    sx_unlink(&port->link);
    free(port);
}

void sx_ports_expire(six_cluster *cluster) {
    SX_EACH (sx_port, port, &cluster->ports, link) {
        bool unused = sx_list_empty(&port->subscriptions) && sx_cluster_is_filled(cluster, 0);
        port->unused_for = unused ? port->unused_for + SX_TICK : 0;
        if (port->unused_for >= UNUSED_LIFETIME) {
            close_port(port);
        }
    }
}

void sx_ports_close(six_cluster *cluster) {
    SX_EACH (sx_port, port, &cluster->ports, link) {
        close_port(port);
    }
}
