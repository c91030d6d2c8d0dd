/* The life of a WebSocket: sending, flow, pings and closing. */
#include "http/websocket.h"

#include "http/patience.h"

static six_stream *stream_of(const six_websocket *websocket) {
    return websocket->connection->base.stream;
}

static void write_frame(six_websocket *websocket, int first_byte, six_slice payload) {
    uint8_t head[SX_WS_MAX_HEAD] = {(uint8_t)(SX_WS_FINAL | first_byte)};
    size_t length_size = payload.size < 126 ? 0 : payload.size <= UINT16_MAX ? 2 : 8;
    head[1] = (uint8_t)(length_size == 0 ? payload.size : length_size == 2 ? 126 : 127);
    for (size_t i = 0; i < length_size; i++) {
        head[2 + i] = (uint8_t)((uint64_t)payload.size >> 8 * (length_size - 1 - i));
    }
    sx_stream_write(stream_of(websocket), head, 2 + length_size);
    sx_stream_write(stream_of(websocket), payload.data, payload.size);
}

static void resume_soon(six_websocket *websocket) {
    if (sx_is_open(websocket)) {
        sx_task_queue(&sx_loop_of(websocket)->pending, &websocket->resume);
    }
}

/* Returns the time until the next look at the connection, or 0 for never. */
static uint64_t next_look(const six_websocket *websocket) {
    const sx_http_server *server = sx_ws_server(websocket);
    if (websocket->state != SX_WS_OPEN) {
        return server->server.stopping ? SX_LAST_CALL : SX_LINGER;
    }
    uint64_t delay = sx_http_setting(server, websocket->pinged ? SIX_WEBSOCKET_PING_TIMEOUT_NS
                                                               : SIX_WEBSOCKET_PING_INTERVAL_NS);
    return delay ? delay : sx_http_setting(server, SIX_HTTP_STALL_TIMEOUT_NS);
}

static void set_timer(six_websocket *websocket) {
    uint64_t delay = next_look(websocket);
    if (delay && sx_is_open(websocket)) {
        sx_timer_set(sx_loop_of(websocket), &websocket->timer, sx_after(six_now(), delay));
    }
}

static void send_close(six_websocket *websocket, uint16_t code, six_slice reason) {
    char payload[SX_WS_MAX_CONTROL] = {(char)(code >> 8), (char)code};
    sx_put(payload + 2, reason);
    write_frame(websocket, SX_WS_CLOSE,
                (six_slice){payload, code == SX_WS_NO_CODE ? 0 : 2 + reason.size});
    websocket->code = code;
    sx_bytes_append(&websocket->reason, &sx_loop_of(websocket)->blocks, reason.data, reason.size);
    websocket->state = SX_WS_ENDING;
    websocket->paused = false;
    sx_ws_drop_message(websocket);
    set_timer(websocket);
    resume_soon(websocket);
}

void sx_ws_finish(six_websocket *websocket, uint16_t code, six_slice reason) {
    if (websocket->state == SX_WS_OPEN) {
        send_close(websocket, code, reason);
    }
    websocket->state = SX_WS_DONE;
    sx_stream_end(stream_of(websocket));
}

void sx_ws_wind_down(six_websocket *websocket) {
    if (websocket->state == SX_WS_OPEN) {
        send_close(websocket, SX_WS_GOING_AWAY, SX_SLICE(""));
    }
}

/* RFC 6455, 5.5.3: only the latest ping needs an answer, so a client that sends them and does not
 * read fills no memory. */
void sx_ws_answer_ping(six_websocket *websocket, six_slice data) {
    sx_blocks *blocks = &sx_loop_of(websocket)->blocks;
    if (websocket->state != SX_WS_OPEN) {
        return;
    }
    sx_bytes_clear(&websocket->unanswered, blocks);
    if (sx_stream_queued(stream_of(websocket)) < SX_HIGH_WATER || !stream_of(websocket)->blocked) {
        write_frame(websocket, SX_WS_PONG, data);
    } else if (sx_bytes_reserve(&websocket->unanswered, blocks, data.size)) {
        sx_bytes_append(&websocket->unanswered, blocks, data.data, data.size);
        sx_stream_want_drain(stream_of(websocket));
    }
}

static void look(sx_timer *timer) {
    six_websocket *websocket = SX_CONTAINER(timer, six_websocket, timer);
    const sx_http_server *server = sx_ws_server(websocket);
    six_stream *stream = stream_of(websocket);
    /* An answer cannot be expected while the ping waits to go, or while nothing is read. */
    bool silent = !websocket->heard && !stream->blocked && !websocket->paused;
    bool was_overdue = websocket->overdue;
    websocket->heard = false;
    websocket->overdue = false;
    if (sx_write_has_stalled(websocket->connection)) {
        sx_stream_reset(stream);
    } else if (websocket->state != SX_WS_OPEN) {
        if (!stream->blocked) {
            sx_handle_close(&stream->handle);
        }
    } else if (!silent) {
        websocket->pinged = false;
    } else if (!websocket->pinged && sx_http_setting(server, SIX_WEBSOCKET_PING_INTERVAL_NS)) {
        websocket->pinged = sx_http_setting(server, SIX_WEBSOCKET_PING_TIMEOUT_NS) != 0;
        write_frame(websocket, SX_WS_PING, SX_SLICE(""));
    } else if (was_overdue) {
        sx_ws_finish(websocket, SX_WS_FAILED, SX_SLICE("no answer to a ping"));
    } else if (websocket->pinged) {
        /* If the loop was held up, the answer may have come long ago: let a poll go first. */
        websocket->overdue = true;
        sx_timer_set(sx_loop_of(websocket), timer, 0);
        return;
    }
    set_timer(websocket);
}

static void tell_end(six_websocket *websocket) {
    if (!websocket->has_told_end) {
        websocket->has_told_end = true;
        six_slice reason = sx_bytes_slice(&websocket->reason);
        six_value args[] = {sx_integer(websocket->code),
                            {.kind = SIX_TEXT, .bits = reason.size, .data = reason.data}};
        sx_handle_emit(&websocket->handle, SX_WS_END, args, SX_COUNT(args));
    }
}

static void on_data(void *context, const char *data, size_t size) {
    six_websocket *websocket = context;
    websocket->heard = true;
    size_t used = sx_ws_parse(websocket, (six_slice){data, size});
    if (used < size) {
        sx_stream_set_reading(stream_of(websocket), false);
        if (sx_bytes_append(&websocket->input, &sx_loop_of(websocket)->blocks, data + used,
                            size - used) < 0) {
            sx_handle_close(&websocket->handle);
        } else if (!websocket->paused) {
            resume_soon(websocket);
        }
    }
}

static void resume(sx_task *task) {
    six_websocket *websocket = SX_CONTAINER(task, six_websocket, resume);
    if (websocket->input.data) {
        size_t used = sx_ws_parse(websocket, sx_bytes_slice(&websocket->input));
        sx_bytes_consume(&websocket->input, &sx_loop_of(websocket)->blocks, used);
    }
    sx_stream_set_reading(stream_of(websocket), !websocket->input.data);
    if (websocket->input.data && !websocket->paused) {
        resume_soon(websocket);
    }
    if (websocket->state != SX_WS_OPEN) {
        tell_end(websocket);
    }
}

static void on_end(void *context) {
    six_websocket *websocket = context;
    websocket->state = SX_WS_DONE;
    sx_stream_end(stream_of(websocket));
    set_timer(websocket);
    tell_end(websocket);
}

static void on_drain(void *context) {
    six_websocket *websocket = context;
    websocket->connection->delivered_at = 0;
    sx_bytes ping = sx_bytes_take(&websocket->unanswered);
    if (ping.data) {
        sx_ws_answer_ping(websocket, sx_bytes_slice(&ping));
        sx_bytes_clear(&ping, &sx_loop_of(websocket)->blocks);
    }
    if (websocket->wants_drain && websocket->state == SX_WS_OPEN) {
        websocket->wants_drain = false;
        sx_handle_emit(&websocket->handle, SX_WS_DRAIN, NULL, 0);
    }
}

static void on_closed(void *context) {
    six_websocket *websocket = context;
    websocket->connection->websocket = NULL;
    websocket->connection = NULL;
    sx_handle_close(&websocket->handle);
    sx_handle_unhold(&websocket->handle);
}

static const sx_consumer consumer = {
    .data = on_data, .end = on_end, .drain = on_drain, .closed = on_closed};

static void stop_websocket(sx_object *object) {
    six_websocket *websocket = (six_websocket *)object;
    websocket->state = SX_WS_DONE;
    sx_unlink(&websocket->resume.link);
    sx_timer_stop(sx_loop_of(websocket), &websocket->timer);
    if (websocket->connection) {
        sx_handle_close(&stream_of(websocket)->handle);
    }
}

static void websocket_closed(sx_object *object) {
    six_websocket *websocket = (six_websocket *)object;
    tell_end(websocket);
    sx_ws_drop_message(websocket);
    sx_bytes *queues[] = {&websocket->input, &websocket->control, &websocket->unanswered,
                          &websocket->reason};
    for (size_t i = 0; i < SX_COUNT(queues); i++) {
        sx_bytes_clear(queues[i], &sx_loop_of(websocket)->blocks);
    }
}

static const sx_class websocket_class = {
    SX_HANDLE_CLASS, .name = "websocket",
    .events = (const char *const[]){"message", "pong", "drain", "end", NULL},
    .stop = stop_websocket, .closed = websocket_closed};

six_websocket *sx_ws_new(six_loop *loop) {
    six_websocket *websocket = sx_handle_new(loop, &websocket_class, sizeof *websocket);
    if (websocket) {
        websocket->code = SX_WS_LOST;
        websocket->timer.fire = look;
        sx_task_init(&websocket->resume, resume);
    }
    return websocket;
}

void sx_ws_serve(six_websocket *websocket, sx_http_connection *connection, sx_bytes unread) {
    websocket->connection = connection;
    connection->websocket = websocket;
    /* Until the stream has closed. */
    sx_handle_hold(&websocket->handle);
    sx_stream_consume(stream_of(websocket), &consumer, websocket);
    websocket->input = unread;
    set_timer(websocket);
    resume_soon(websocket);
    if (connection->base.server->stopping) {
        sx_ws_wind_down(websocket);
    }
}

static six_status check_sending(const six_websocket *websocket, six_slice payload) {
    if (payload.size && !payload.data) {
        return SIX_EINVAL;
    }
    if (websocket->state != SX_WS_OPEN || !sx_is_open(stream_of(websocket))) {
        return SIX_ECLOSED;
    }
    return sx_stream_queued(stream_of(websocket)) >= SX_MAX_QUEUED ? SIX_ELIMIT : SIX_OK;
}

static six_status fullness(six_websocket *websocket) {
    if (sx_stream_queued(stream_of(websocket)) < SX_HIGH_WATER) {
        return SIX_OK;
    }
    websocket->wants_drain = true;
    sx_stream_want_drain(stream_of(websocket));
    return SIX_FULL;
}

six_status six_websocket_send(six_websocket *websocket, int32_t kind, const void *data,
                              size_t size) {
    SX_ENTER(websocket, &websocket_class);
    six_slice message = {data, size};
    SX_TRY(kind == SIX_TEXT || kind == SIX_BYTES ? check_sending(websocket, message) : SIX_EINVAL);
    if (kind == SIX_TEXT && !sx_is_utf8(message)) {
        return SIX_ECORRUPT;
    }
    int opcode = kind == SIX_TEXT ? SX_WS_TEXT : SX_WS_BINARY;
    sx_bytes packed = {0};
    if (websocket->may_deflate && sx_ws_deflate(sx_ws_server(websocket), message, &packed)) {
        write_frame(websocket, SX_WS_COMPRESSED | opcode, sx_bytes_slice(&packed));
    } else {
        write_frame(websocket, opcode, message);
    }
    sx_bytes_clear(&packed, &sx_loop_of(websocket)->blocks);
    return fullness(websocket);
}

six_status six_websocket_ping(six_websocket *websocket, const void *data, size_t size) {
    SX_ENTER(websocket, &websocket_class);
    six_slice payload = {data, size};
    SX_TRY(size > SX_WS_MAX_CONTROL ? SIX_ERANGE : check_sending(websocket, payload));
    write_frame(websocket, SX_WS_PING, payload);
    return fullness(websocket);
}

six_status six_websocket_end(six_websocket *websocket, int32_t code, const char *reason) {
    SX_ENTER_EVEN_CLOSED(websocket, &websocket_class);
    reason = reason ? reason : "";
    six_slice text = {reason, strnlen(reason, SX_WS_MAX_CONTROL - 2)};
    ptrdiff_t whole = sx_utf8_check(text);
    if (!sx_ws_code_is_valid(code) || whole < 0) {
        return whole < 0 ? SIX_ECORRUPT : SIX_ERANGE;
    }
    if (websocket->state == SX_WS_OPEN) {
        send_close(websocket, (uint16_t)code, (six_slice){reason, (size_t)whole});
    }
    return SIX_OK;
}

six_status six_websocket_pause(six_websocket *websocket) {
    SX_ENTER(websocket, &websocket_class);
    websocket->paused = websocket->state == SX_WS_OPEN;
    return SIX_OK;
}

six_status six_websocket_resume(six_websocket *websocket) {
    SX_ENTER(websocket, &websocket_class);
    websocket->paused = false;
    if (websocket->input.data) {
        resume_soon(websocket);
    }
    return SIX_OK;
}
