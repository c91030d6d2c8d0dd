/* What the primary does with a worker's frames, none of which it trusts. */
#include "cluster/primary.h"

#include "net/message.h"

#include <inttypes.h>
#include <sys/stat.h>

/* A request limit needs fresher counts than anything else does. */
#define REPORT_PERIOD SX_SECOND
#define QUICK_REPORT_PERIOD (100 * SX_MILLISECOND)

static six_worker *worker_of(sx_wire *wire) { return SX_CONTAINER(wire, six_worker, wire); }

static uint64_t ready_when(const six_worker *worker) {
    return worker->cluster->settings[SIX_CLUSTER_READY_WHEN];
}

void sx_worker_tell_to_leave(six_worker *worker) {
    const six_cluster *cluster = worker->cluster;
    bool hand_over =
        cluster->stage <= SX_STAGE_DELAYING && cluster->slot_count && !worker->hastened;
    six_value fields[] = {sx_integer((int64_t)sx_cluster_grace(cluster)), sx_integer(hand_over)};
    if (worker->online) {
        sx_send_fields(&worker->wire, SX_FRAME_LEAVE, fields, SX_COUNT(fields), -1);
    }
}

static six_status on_hello(six_worker *worker) {
    const six_cluster *cluster = worker->cluster;
    int ends[2];
    SX_TRY(worker->online ? SIX_EPROTO : sx_pair(SOCK_SEQPACKET, ends));
    worker->online = true;
    SX_TRY(sx_tray_open(&worker->tray, sx_loop_of(worker), ends[0], ends[1]));
    bool quick = worker->request_limit ||
                 (worker->hang_timeout && worker->hang_timeout < 10 * REPORT_PERIOD);
    six_value fields[] = {sx_integer(quick ? QUICK_REPORT_PERIOD : REPORT_PERIOD),
                          sx_integer((int64_t)cluster->settings[SIX_CLUSTER_GRACE_NS]),
                          sx_integer((int64_t)cluster->settings[SIX_CLUSTER_EXIT_TIMEOUT_NS]),
                          sx_integer(worker->hang_timeout != 0),
                          sx_integer(cluster->monitor != NULL),
                          sx_bytes_value(cluster->tickets.secret, SX_TICKET_SECRET_SIZE),
                          sx_integer((int64_t)cluster->tickets.period)};
    sx_send_fields(&worker->wire, SX_FRAME_WELCOME, fields, SX_COUNT(fields), ends[1]);
    if (worker->state == SIX_STATE_LEAVING) {
        sx_worker_tell_to_leave(worker);
    }
    sx_worker_emit(worker, SX_WORKER_ONLINE, NULL, 0);
    return SIX_OK;
}

static six_status on_listen(six_worker *worker, const six_value *fields, int fd) {
    sx_binding wanted = {0};
    SX_TRY(fields ? sx_address_from_value(&wanted.address, &fields[1]) : SIX_EPROTO);
    wanted.permissions = (mode_t)fields[3].bits & ACCESSPERMS;
    /* It has been told to leave, which ends its wait. */
    if (!worker->slot) {
        return SIX_OK;
    }
    sx_subscription *subscription = NULL;
    six_status status = fd < -1
                            ? fd
                            : sx_ports_subscribe(worker, fields[0].bits, &wanted, fd,
                                                 (int)(fields[2].bits & INT32_MAX), &subscription);
    const sx_port *port = subscription ? subscription->port : NULL;
    six_value reply[] = {fields[0], sx_integer(status), sx_integer(port ? port->number : 0),
                         sx_address_value(port ? &port->binding.address : &wanted.address)};
    /* A worker that asks without ever reading must not fill the primary's memory. */
    status = sx_send_fields(&worker->wire, SX_FRAME_BOUND, reply, SX_COUNT(reply), -1);
    return status == SIX_ELIMIT ? status : SIX_OK;
}

static void on_listening(sx_subscription *subscription) {
    six_worker *worker = subscription->worker;
    if (subscription->listening) {
        return;
    }
    subscription->listening = true;
    char host[SIX_ADDRESS_SIZE] = "";
    int32_t number = -1;
    sx_address_split(&subscription->port->binding.address, host, sizeof host, &number);
    sx_ports_activate(subscription);
    six_value args[] = {sx_text(host), sx_integer(number)};
    sx_worker_emit(worker, SX_WORKER_LISTENING, args, SX_COUNT(args));
    if (ready_when(worker) == SIX_READY_LISTENING) {
        sx_worker_become_ready(worker);
    }
}

/* For a frame about an earlier request, which the primary may have dropped meanwhile. */
static six_status with_subscription(six_worker *worker, const six_value *value,
                                    void (*act)(sx_subscription *)) {
    const six_value *fields = sx_fields(value, "i");
    SX_TRY(fields ? SIX_OK : SIX_EPROTO);
    SX_EACH (sx_subscription, subscription, &worker->subscriptions, of_worker) {
        if (subscription->request == fields[0].bits) {
            act(subscription);
            return SIX_OK;
        }
    }
    return SIX_OK;
}

static six_status on_report(six_worker *worker, const six_value *value) {
    const six_value *fields = sx_fields(value, "");
    SX_TRY(fields ? SIX_OK : SIX_EPROTO);
    for (size_t i = 0; i < value->bits && i < SX_REPORT_SIZE; i++) {
        if (fields[i].kind != SIX_INTEGER || fields[i].bits > INT64_MAX) {
            return SIX_EPROTO;
        }
        worker->report[i] = fields[i].bits;
    }
    worker->running = true;
    if (ready_when(worker) == SIX_READY_ONLINE) {
        sx_worker_become_ready(worker);
    }
    sx_worker_check_requests(worker);
    return SIX_OK;
}

/* A program that never joins never reads either, so it must hold nobody up. */
static size_t longest_queue(const six_cluster *cluster) {
    size_t longest = 0;
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        if (worker->online && sx_wire_queued(&worker->wire) > longest) {
            longest = sx_wire_queued(&worker->wire);
        }
    }
    return longest;
}

static void send_to_all(six_cluster *cluster, const six_value *list) {
    SX_EACH (six_worker, worker, &cluster->workers, link) {
        /* The queue of a worker that has joined is bounded by making the senders wait. */
        (worker->online ? sx_wire_send_urgent : sx_wire_send)(&worker->wire, SX_FRAME_BROADCAST,
                                                              list, -1);
    }
}

static six_status on_broadcast(six_worker *worker, const six_value *value) {
    six_cluster *cluster = worker->cluster;
    const six_value *fields = sx_fields(value, "t*");
    SX_TRY(fields ? SIX_OK : SIX_EPROTO);
    send_to_all(cluster, value);
    if (longest_queue(cluster) >= SX_WIRE_HIGH_WATER && worker->process->io.fd >= 0) {
        sx_wire_set_reading(&worker->wire, false);
    }
    sx_worker_announce(worker);
    six_value args[] = {sx_object_value(worker), fields[0], fields[1]};
    sx_handle_emit(&cluster->handle, SX_CLUSTER_BROADCAST, args, SX_COUNT(args));
    return SIX_OK;
}

bool sx_workers_resume(six_cluster *cluster) {
    size_t longest = longest_queue(cluster);
    if (longest < SX_WIRE_HIGH_WATER) {
        SX_EACH (six_worker, worker, &cluster->workers, link) {
            sx_wire_set_reading(&worker->wire, true);
        }
    }
    return longest == 0;
}

six_status six_cluster_broadcast(six_cluster *cluster, const char *name, const six_value *message) {
    SX_ENTER(cluster, &sx_cluster_class);
    if (!name || !message) {
        return SIX_EINVAL;
    }
    six_value fields[] = {sx_text(name), *message};
    six_value list = sx_list(fields, SX_COUNT(fields));
    SX_TRY((six_status)sx_message_measure(&list));
    six_status status = SIX_ELIMIT;
    if (longest_queue(cluster) < SX_WIRE_MAX_QUEUED) {
        send_to_all(cluster, &list);
        status = longest_queue(cluster) < SX_WIRE_HIGH_WATER ? SIX_OK : SIX_FULL;
    }
    cluster->wants_drain |= status != SIX_OK;
    return status;
}

static six_status on_frame(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    six_worker *worker = worker_of(wire);
    worker->silence = 0;
    if (!worker->online && type != SX_FRAME_HELLO) {
        return SIX_EPROTO;
    }
    const six_value *fields;
    switch (type) {
    case SX_FRAME_MESSAGE:
        sx_worker_emit(worker, SX_WORKER_MESSAGE, value, 1);
        return SIX_OK;
    case SX_FRAME_BROADCAST:
        return on_broadcast(worker, value);
    case SX_FRAME_HELLO:
        return on_hello(worker);
    case SX_FRAME_LISTEN:
        return on_listen(worker, sx_fields(value, "ibii"), fd);
    case SX_FRAME_UNLISTEN:
        return with_subscription(worker, value, sx_ports_unsubscribe);
    case SX_FRAME_LISTENING:
        return with_subscription(worker, value, on_listening);
    case SX_FRAME_READY:
        sx_worker_become_ready(worker);
        return SIX_OK;
    case SX_FRAME_SERVING:
        worker->served = true;
        return SIX_OK;
    case SX_FRAME_REPORT:
        return on_report(worker, value);
    case SX_FRAME_WITHDRAW:
        if ((fields = sx_fields(value, "i"))) {
            sx_worker_retire(worker, fields[0].bits != 0);
        }
        return fields ? SIX_OK : SIX_EPROTO;
    case SX_FRAME_LINGER:
        if ((fields = sx_fields(value, "i"))) {
            sx_worker_linger(worker, fields[0].bits);
        }
        return fields ? SIX_OK : SIX_EPROTO;
    case SX_FRAME_IDLE:
        if (worker->state == SIX_STATE_LEAVING && !worker->idle) {
            worker->idle = true;
            sx_worker_emit(worker, SX_WORKER_IDLE, NULL, 0);
        }
        return SIX_OK;
    case SX_FRAME_CUT:
        if ((fields = sx_fields(value, "i"))) {
            sx_cluster_log(worker->cluster, SIX_LOG_WARNING,
                           "worker %d (pid %d) ran out of time to stop; connections cut: %" PRIu64,
                           worker->id, worker->process->pid, fields[0].bits);
        }
        return fields ? SIX_OK : SIX_EPROTO;
    default:
        return SIX_OK;
    }
}

static void on_drained(sx_wire *wire) {
    six_worker *worker = worker_of(wire);
    sx_cluster_wake(worker->cluster);
    if (worker->wants_drain) {
        worker->wants_drain = false;
        sx_handle_emit(&worker->handle, SX_WORKER_DRAIN, NULL, 0);
    }
}

static void on_ended(sx_wire *wire, six_status status) {
    sx_worker_disconnect(worker_of(wire), status);
}

const sx_wire_owner sx_worker_wire_owner = {on_frame, on_drained, on_ended};
