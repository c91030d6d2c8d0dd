/* Handing connections to workers in turn.
 *
 * A connection is accepted only when a worker can be offered it, so a flood waits in the kernel's
 * backlog, and the primary holds at most a window for each worker and a short queue for each port.
 */
#include "cluster/primary.h"
#include "net/listener.h"

/* A port takes a withdrawn worker's connections while fewer than this are waiting. */
enum { MAX_WAITING = 128 };

static six_worker *worker_of(sx_tray *tray) { return SX_CONTAINER(tray, six_worker, tray); }

static bool is_willing(const sx_subscription *subscription) {
    const six_worker *worker = subscription->worker;
    return worker->state == SIX_STATE_READY && subscription->listening && !worker->stalled &&
           !subscription->resting;
}

static bool has_room(const sx_subscription *subscription) {
    return subscription->worker->tray.offered_count + subscription->batch_count < SX_TRAY_WINDOW;
}

/* A withdrawn worker's connections go to its successor, which keeps an even split even. */
static sx_subscription *choose(sx_port *port, int32_t slot) {
    if (slot >= 0) {
        SX_EACH (sx_subscription, subscription, &port->subscriptions, of_port) {
            if (subscription->worker->slot_number == slot && is_willing(subscription)) {
                return has_room(subscription) ? subscription : NULL;
            }
        }
    }
    SX_EACH (sx_subscription, subscription, &port->subscriptions, of_port) {
        if (is_willing(subscription) && has_room(subscription)) {
            return subscription;
        }
    }
    return NULL;
}

static void wait_at(sx_port *port, sx_parcel *parcel) {
    sx_list_append(&port->waiting, &parcel->link);
    port->waiting_count++;
}

static void watch_for_stall(six_worker *worker) {
    six_loop *loop = sx_loop_of(worker);
    uint64_t timeout = worker->cluster->settings[SIX_CLUSTER_STALL_TIMEOUT_NS];
    if (timeout && worker->tray.offered_count && !sx_timer_queued(&worker->stall)) {
        sx_timer_set(loop, &worker->stall, sx_after(six_now(), timeout));
    }
}

static void rest(sx_subscription *subscription) {
    six_worker *worker = subscription->worker;
    subscription->resting = true;
    if (!sx_timer_queued(&worker->rest)) {
        sx_timer_set(sx_loop_of(worker), &worker->rest, six_now() + SX_ACCEPT_RETRY_DELAY);
    }
}

static void send_batch(sx_subscription *subscription) {
    if (sx_tray_offer(&subscription->worker->tray, &subscription->batch) < 0) {
        rest(subscription);
        while (!sx_list_empty(&subscription->batch)) {
            wait_at(subscription->port, sx_parcel_of(sx_list_pop(&subscription->batch)));
        }
    }
    subscription->batch_count = 0;
    watch_for_stall(subscription->worker);
}

static bool is_closing(const sx_port *port) { return port->cluster->stage == SX_STAGE_CLOSING; }

static bool may_accept(const sx_port *port) {
    return port->io.fd >= 0 && (!port->shared || is_closing(port)) &&
           !sx_timer_queued(&port->retry);
}

static void rest_port(sx_port *port) {
    sx_timer_set(sx_loop_of(port->cluster), &port->retry, six_now() + SX_ACCEPT_RETRY_DELAY);
}

static sx_parcel *accept_one(sx_port *port) {
    int fd;
    while ((fd = sx_accept(port->io.fd)) == SIX_ECONNABORTED) {
    }
    if (is_closing(port) && (fd == SIX_EAGAIN || (fd >= 0 && --port->last_accepts <= 0))) {
        sx_port_stop_listening(port);
    } else if (fd < 0 && fd != SIX_EAGAIN) {
        /* Out of descriptors or memory, the socket stays readable: polling it would spin. */
        rest_port(port);
    }
    return fd < 0 ? NULL : sx_parcel_new(fd, port->number, -1);
}

static void dispatch_port(sx_port *port, bool readable) {
    for (;;) {
        sx_parcel *parcel = port->waiting_count ? sx_parcel_of(port->waiting.next) : NULL;
        sx_subscription *chosen = parcel || (readable && may_accept(port))
                                      ? choose(port, parcel ? parcel->slot : -1)
                                      : NULL;
        if (!chosen) {
            break;
        }
        if (parcel) {
            sx_unlink(&parcel->link);
            port->waiting_count--;
        } else if (!(parcel = accept_one(port))) {
            break;
        }
        sx_list_append(&chosen->batch, &parcel->link);
        chosen->batch_count++;
        sx_unlink(&chosen->of_port);
        sx_list_append(&port->subscriptions, &chosen->of_port);
    }
    SX_EACH (sx_subscription, subscription, &port->subscriptions, of_port) {
        if (subscription->batch_count) {
            send_batch(subscription);
        }
    }
    bool accepting = may_accept(port) && !port->waiting_count && choose(port, -1);
    if (sx_io_want(sx_loop_of(port->cluster), &port->io, accepting ? SIX_READABLE : 0) < 0) {
        rest_port(port);
    }
    if (is_closing(port)) {
        sx_cluster_wake(port->cluster);
    }
}

void sx_dispatch(six_cluster *cluster) {
    SX_EACH (sx_port, port, &cluster->ports, link) {
        dispatch_port(port, is_closing(port));
    }
}

bool sx_dispatch_is_done(const six_cluster *cluster) {
    SX_EACH (sx_port, port, &cluster->ports, link) {
        SX_EACH (sx_subscription, subscription, &port->subscriptions, of_port) {
            const six_worker *worker = subscription->worker;
            if (worker->state == SIX_STATE_READY &&
                (port->io.fd >= 0 || port->waiting_count || worker->tray.offered_count)) {
                return false;
            }
        }
    }
    return true;
}

static void on_readable(sx_task *task) {
    sx_port *port = SX_CONTAINER(task, sx_port, io.task);
    sx_io_take(&port->io);
    dispatch_port(port, true);
}

static void retry_port(sx_timer *timer) {
    dispatch_port(SX_CONTAINER(timer, sx_port, retry), true);
}

void sx_dispatch_init_port(sx_port *port, int fd) {
    sx_io_init(&port->io, fd, on_readable);
    sx_link_init(&port->waiting);
    port->retry.fire = retry_port;
}

static size_t room(sx_tray *tray, uint32_t origin) {
    const sx_port *port = sx_port_numbered(worker_of(tray)->cluster, origin);
    bool wanted = port && !is_closing(port) && !sx_list_empty(&port->subscriptions);
    return wanted && port->waiting_count < MAX_WAITING ? MAX_WAITING - port->waiting_count : 0;
}

static void take(sx_tray *tray, uint32_t origin, int fd) {
    const six_worker *worker = worker_of(tray);
    sx_parcel *parcel = sx_parcel_new(fd, origin, worker->slot_number);
    if (parcel) {
        wait_at(sx_port_numbered(worker->cluster, origin), parcel);
    }
}

static void settled(sx_tray *tray, sx_parcel *parcel, bool delivered) {
    six_worker *worker = worker_of(tray);
    sx_port *port = delivered ? NULL : sx_port_numbered(worker->cluster, parcel->origin);
    if (!port) {
        sx_parcel_free(parcel);
        return;
    }
    parcel->slot = -1;
    wait_at(port, parcel);
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        if (subscription->port == port && !worker->stalled) {
            rest(subscription);
        }
    }
}

static void end_rest(sx_timer *timer) {
    six_worker *worker = SX_CONTAINER(timer, six_worker, rest);
    sx_timer_stop(sx_loop_of(worker), timer);
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        subscription->resting = false;
    }
    sx_dispatch(worker->cluster);
}

static void heard(sx_tray *tray, bool has_room_again) {
    six_worker *worker = worker_of(tray);
    worker->stalled = false;
    sx_timer_stop(sx_loop_of(worker), &worker->stall);
    watch_for_stall(worker);
    if (has_room_again) {
        end_rest(&worker->rest);
    } else {
        sx_dispatch(worker->cluster);
    }
}

/* Ending the channel has the worker replaced, from that task. */
static void failed(sx_tray *tray, six_status status) {
    (void)status;
    six_worker *worker = worker_of(tray);
    shutdown(worker->wire.io.fd, SHUT_RDWR);
    sx_ports_unsubscribe_all(worker);
    sx_dispatch_close_worker(worker);
}

static void on_stall(sx_timer *timer) {
    six_worker *worker = SX_CONTAINER(timer, six_worker, stall);
    /* The delay may have been the primary's own. */
    if (sx_tray_read(&worker->tray) || worker->tray.io.fd < 0) {
        return;
    }
    worker->stalled = true;
    sx_tray_recall(&worker->tray);
    sx_link nothing;
    sx_link_init(&nothing);
    worker->stalled = sx_tray_offer(&worker->tray, &nothing) == SIX_OK;
    sx_dispatch(worker->cluster);
}

void sx_dispatch_init_worker(six_worker *worker) {
    static const sx_tray_owner owner = {room, take, settled, heard, failed};
    sx_tray_init(&worker->tray, &owner);
    sx_link_init(&worker->subscriptions);
    worker->stall.fire = on_stall;
    worker->rest.fire = end_rest;
}

void sx_dispatch_close_worker(six_worker *worker) {
    sx_tray_close(&worker->tray);
    sx_timer_stop(sx_loop_of(worker), &worker->stall);
    sx_timer_stop(sx_loop_of(worker), &worker->rest);
    sx_dispatch(worker->cluster);
}
