/* Joining a cluster, messages from its primary, and leaving it. */
#include "cluster/member.h"

#include "net/channel.h"

enum { EVENT_MESSAGE = SX_EVENT_FIRST, EVENT_BROADCAST, EVENT_STOPPING, EVENT_DRAIN };

/* These hold only if the primary dies before its welcome. */
#define DEFAULT_GRACE (30 * SX_SECOND)
#define DEFAULT_EXIT_TIMEOUT (5 * SX_SECOND)

static six_member *member_of(sx_wire *wire) { return SX_CONTAINER(wire, six_member, wire); }

static void update_activity(six_member *member) {
    sx_handle_set_active(&member->handle, member->listened_to || sx_wire_queued(&member->wire));
}

static void review(sx_task *task) {
    six_member *member = SX_CONTAINER(task, six_member, review);
    update_activity(member);
    if (member->leaving && sx_list_empty(&member->servers) && !sx_wire_queued(&member->wire)) {
        sx_handle_close(&member->handle);
    }
}

static void leave(six_member *member, uint64_t grace, bool hand_over) {
    bool first = !member->leaving;
    member->leaving = true;
    if (hand_over && first) {
        sx_handover_start(member, grace);
    } else if (!hand_over) {
        sx_handover_stop(member);
    }
    for (sx_link *link = member->servers.next; link != &member->servers; link = link->next) {
        six_server_stop(sx_enrolled(link), grace);
    }
    sx_member_review(member);
    if (first) {
        sx_handle_emit(&member->handle, EVENT_STOPPING, NULL, 0);
    }
}

static six_status on_welcome(six_member *member, const six_value *value, int fd) {
    const six_value *fields = sx_fields(value, "iiiii");
    if (!fields || !fields[0].bits || fd == -1 || member->report_period) {
        return SIX_EPROTO;
    }
    member->report_period = fields[0].bits;
    member->grace = fields[1].bits;
    member->exit_timeout = fields[2].bits;
    member->timed = fields[4].bits != 0;
    if (sx_fields(value, "*****bi") && fields[5].bits == SX_TICKET_SECRET_SIZE) {
        memcpy(member->tickets.secret, fields[5].data, SX_TICKET_SECRET_SIZE);
        member->tickets.period = fields[6].bits;
        sx_loop_of(member)->parts[SX_PART_TICKETS] = &member->tickets;
    }
    if (fields[3].bits) {
        sx_report_stack_on_abort();
    }
    sx_report_start(member);
    int copy = fd < 0 ? fd : sx_duplicate_as_is(fd);
    return copy < 0 ? copy : sx_tray_open(&member->tray, sx_loop_of(member), copy, -1);
}

static six_status on_frame(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    six_member *member = member_of(wire);
    const six_value *fields;
    switch (type) {
    case SX_FRAME_MESSAGE:
        sx_handle_emit(&member->handle, EVENT_MESSAGE, value, 1);
        return SIX_OK;
    case SX_FRAME_BROADCAST:
        if ((fields = sx_fields(value, "t*"))) {
            sx_handle_emit(&member->handle, EVENT_BROADCAST, fields, 2);
        }
        return fields ? SIX_OK : SIX_EPROTO;
    case SX_FRAME_WELCOME:
        return on_welcome(member, value, fd);
    case SX_FRAME_BOUND:
        return sx_leases_bound(member, value);
    case SX_FRAME_SHARE:
        return sx_leases_share(member, value, fd);
    case SX_FRAME_LEAVE:
        if ((fields = sx_fields(value, "ii"))) {
            leave(member, fields[0].bits, fields[1].bits != 0);
        }
        return fields ? SIX_OK : SIX_EPROTO;
    default:
        return SIX_OK;
    }
}

static void on_drained(sx_wire *wire) {
    six_member *member = member_of(wire);
    sx_member_review(member);
    if (member->wants_drain) {
        member->wants_drain = false;
        sx_handle_emit(&member->handle, EVENT_DRAIN, NULL, 0);
    }
}

static void on_ended(sx_wire *wire, six_status status) {
    (void)status;
    six_member *member = member_of(wire);
    /* Nobody is left to enforce the deadline, and a worker must not outlive its primary. */
    sx_kill_self_after(sx_after(member->grace, member->exit_timeout));
    sx_tray_close(&member->tray);
    leave(member, member->grace, false);
}

static void listened(sx_object *object, uint32_t event) {
    six_member *member = (six_member *)object;
    member->listened_to |= event >= EVENT_MESSAGE && event <= EVENT_STOPPING;
    update_activity(member);
}

static void stop_member(sx_object *object) {
    six_member *member = (six_member *)object;
    six_loop *loop = sx_loop_of(member);
    if (member->report_period) {
        sx_report_send(member, 0);
    }
    sx_tray_close(&member->tray);
    sx_handover_stop(member);
    sx_leases_close(member);
    sx_wire_close(&member->wire);
    sx_timer_stop(loop, &member->report_timer);
    sx_unlink(&member->review.link);
    loop->parts[SX_PART_CLUSTER] = NULL;
    loop->parts[SX_PART_TICKETS] = NULL;
}

static void member_closed(sx_object *object) { sx_wire_free(&((six_member *)object)->wire); }

static const sx_class member_class = {
    SX_HANDLE_CLASS,
    .name = "member",
    .events = (const char *const[]){"message", "broadcast", "stopping", "drain", NULL},
    .listened = listened,
    .stop = stop_member,
    .closed = member_closed};

six_status sx_member_join(six_loop *loop, six_member **out) {
    static const sx_wire_owner owner = {on_frame, on_drained, on_ended};
    if ((*out = loop->parts[SX_PART_CLUSTER])) {
        return SIX_OK;
    }
    int fd = sx_parent_worker_id() ? sx_parent_take() : -1;
    if (fd < 0) {
        return SIX_ENOTCONN;
    }
    six_member *member = sx_handle_new(loop, &member_class, sizeof *member);
    if (!member) {
        sx_close(&fd);
        return SIX_ENOMEM;
    }
    member->grace = DEFAULT_GRACE;
    member->exit_timeout = DEFAULT_EXIT_TIMEOUT;
    sx_link_init(&member->servers);
    sx_link_init(&member->leases);
    sx_task_init(&member->review, review);
    sx_handover_init(member);
    sx_wire_init(&member->wire, loop, fd, &owner);
    sx_wire_set_reading(&member->wire, true);
    sx_send_fields(&member->wire, SX_FRAME_HELLO, NULL, 0, -1);
    loop->parts[SX_PART_CLUSTER] = *out = member;
    return SIX_OK;
}

int32_t six_cluster_worker_id(void) { return sx_parent_worker_id(); }

six_status six_member_get(six_loop *loop, six_member **out) {
    SX_ENTER(loop, &sx_loop_class);
    SX_TRY(out ? sx_member_join(loop, out) : SIX_EINVAL);
    six_object_retain(*out);
    return SIX_OK;
}

int32_t six_member_is_stopping(six_member *member) {
    SX_ENTER_EVEN_CLOSED(member, &member_class);
    return member->leaving;
}

static six_status after_sending(six_member *member, six_status status) {
    member->wants_drain |= status == SIX_FULL || status == SIX_ELIMIT;
    update_activity(member);
    return status;
}

six_status six_member_send(six_member *member, const six_value *message) {
    SX_ENTER(member, &member_class);
    return after_sending(member, sx_wire_send(&member->wire, SX_FRAME_MESSAGE, message, -1));
}

six_status six_member_broadcast(six_member *member, const char *name, const six_value *message) {
    SX_ENTER(member, &member_class);
    if (!name || !message) {
        return SIX_EINVAL;
    }
    six_value fields[] = {sx_text(name), *message};
    six_value list = sx_list(fields, SX_COUNT(fields));
    return after_sending(member, sx_wire_send(&member->wire, SX_FRAME_BROADCAST, &list, -1));
}

static six_status tell(six_member *member, uint8_t type, const six_value *fields, size_t count) {
    SX_ENTER(member, &member_class);
    SX_TRY(after_sending(member, sx_send_fields(&member->wire, type, fields, count, -1)));
    return SIX_OK;
}

six_status six_member_ready(six_member *member) { return tell(member, SX_FRAME_READY, NULL, 0); }

six_status six_member_withdraw(six_member *member, bool replace) {
    six_value field = sx_integer(replace);
    return tell(member, SX_FRAME_WITHDRAW, &field, 1);
}
