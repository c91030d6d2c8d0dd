/* A wire as a public emitter of messages. */
#include "net/channel.h"

#include "loop/handle.h"
#include "net/wire.h"

#include <unistd.h>

enum { EVENT_MESSAGE = SX_EVENT_FIRST, EVENT_DRAIN, EVENT_DISCONNECT };

struct six_channel {
    sx_handle handle;
    sx_wire wire;
    /* Until reading has been started or stopped, a listener starts it. */
    bool asked;
    bool wants_drain;
    bool ending;
};

static six_channel *channel_of(sx_wire *wire) { return SX_CONTAINER(wire, six_channel, wire); }

static void update(six_channel *channel) {
    bool sending = sx_wire_queued(&channel->wire) > 0;
    sx_handle_set_active(&channel->handle, channel->wire.reading || sending);
    if (channel->ending && !sending) {
        sx_handle_close(&channel->handle);
    }
}

static six_status on_frame(sx_wire *wire, uint8_t type, const six_value *value, int fd) {
    SX_TRY(fd == -1 ? SIX_OK : fd);
    if (type == SX_FRAME_MESSAGE) {
        six_value args[] = {*value, sx_integer(fd)};
        sx_handle_emit(&channel_of(wire)->handle, EVENT_MESSAGE, args, SX_COUNT(args));
    }
    return SIX_OK;
}

static void on_drained(sx_wire *wire) {
    six_channel *channel = channel_of(wire);
    update(channel);
    if (channel->wants_drain && sx_is_open(channel)) {
        channel->wants_drain = false;
        sx_handle_emit(&channel->handle, EVENT_DRAIN, NULL, 0);
    }
}

static void on_ended(sx_wire *wire, six_status status) {
    sx_handle *handle = &channel_of(wire)->handle;
    if (status < 0) {
        sx_handle_fail(handle, six_error_new(status, "use", "the channel", NULL));
    } else {
        sx_handle_emit(handle, EVENT_DISCONNECT, NULL, 0);
        sx_handle_close(handle);
    }
}

static void set_reading(six_channel *channel, bool reading) {
    channel->asked = true;
    sx_wire_set_reading(&channel->wire, reading);
    update(channel);
}

static void listened(sx_object *object, uint32_t event) {
    six_channel *channel = (six_channel *)object;
    if ((event == EVENT_MESSAGE || event == EVENT_DISCONNECT) && !channel->asked) {
        set_reading(channel, true);
    }
}

static void stop_channel(sx_object *object) { sx_wire_close(&((six_channel *)object)->wire); }

static void channel_closed(sx_object *object) { sx_wire_free(&((six_channel *)object)->wire); }

static const sx_class channel_class = {
    SX_HANDLE_CLASS,
    .name = "channel",
    .events = (const char *const[]){"message", "drain", "disconnect", NULL},
    .listened = listened,
    .stop = stop_channel,
    .closed = channel_closed};

six_status sx_channel_new(six_loop *loop, int fd, six_channel **out) {
    static const sx_wire_owner owner = {on_frame, on_drained, on_ended};
    six_channel *channel = sx_handle_new(loop, &channel_class, sizeof *channel);
    if (!channel) {
        close(fd);
        return SIX_ENOMEM;
    }
    sx_wire_init(&channel->wire, loop, fd, &owner);
    six_object_retain(channel);
    *out = channel;
    return SIX_OK;
}

void sx_channel_finish(six_channel *channel) { sx_wire_finish(&channel->wire); }

six_status six_channel_send(six_channel *channel, const six_value *message, int32_t fd) {
    SX_ENTER(channel, &channel_class);
    if (channel->ending) {
        return SIX_ESTATE;
    }
    six_status status = sx_wire_send(&channel->wire, SX_FRAME_MESSAGE, message, fd);
    channel->wants_drain |= status == SIX_FULL || status == SIX_ELIMIT;
    update(channel);
    return status;
}

six_status six_channel_pause(six_channel *channel) {
    SX_ENTER(channel, &channel_class);
    set_reading(channel, false);
    return SIX_OK;
}

six_status six_channel_resume(six_channel *channel) {
    SX_ENTER(channel, &channel_class);
    set_reading(channel, true);
    return SIX_OK;
}

six_status six_channel_end(six_channel *channel) {
    SX_ENTER(channel, &channel_class);
    channel->ending = true;
    update(channel);
    return SIX_OK;
}
