/* Turning a WebSocket client's frames into messages. */
#include "http/websocket.h"

static sx_blocks *blocks_of(const six_websocket *websocket) {
    return &sx_loop_of(websocket)->blocks;
}

bool sx_ws_code_is_valid(int32_t code) {
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

static void fail(six_websocket *websocket, uint16_t code) {
    sx_ws_finish(websocket, code, SX_SLICE(""));
}

static void set_collected(six_websocket *websocket, size_t size) {
    sx_loop_of(websocket)->collected_bytes += size - websocket->collected;
    websocket->collected = size;
}

void sx_ws_drop_message(six_websocket *websocket) {
    set_collected(websocket, 0);
    sx_bytes_clear(&websocket->message, blocks_of(websocket));
    websocket->checked = 0;
}

static size_t length_size(const uint8_t *head) {
    uint8_t length = head[1] & ~SX_WS_MASKED;
    return length < 126 ? 0 : length == 126 ? 2 : 8;
}

static bool is_control(const uint8_t *head) { return head[0] & SX_WS_CLOSE; }

static bool may_begin(const six_websocket *websocket) {
    const uint8_t *head = websocket->head;
    int opcode = head[0] & SX_WS_OPCODE;
    bool opens = opcode == SX_WS_TEXT || opcode == SX_WS_BINARY;
    if (head[0] & SX_WS_RESERVED || !(head[1] & SX_WS_MASKED) ||
        (head[0] & SX_WS_COMPRESSED && !(opens && websocket->may_inflate))) {
        return false;
    }
    if (is_control(head)) {
        return opcode <= SX_WS_PONG && head[0] & SX_WS_FINAL && !length_size(head);
    }
    return websocket->opening ? opcode == SX_WS_CONTINUATION : opens;
}

static void begin_payload(six_websocket *websocket) {
    const uint8_t *head = websocket->head;
    size_t size = length_size(head);
    websocket->left = size ? 0 : head[1] & ~SX_WS_MASKED;
    for (size_t i = 0; i < size; i++) {
        websocket->left = websocket->left << 8 | head[2 + i];
    }
    memcpy(websocket->mask, head + 2 + size, sizeof websocket->mask);
    websocket->in_payload = true;
    if (is_control(head)) {
        return;
    }
    websocket->opening = websocket->opening ? websocket->opening : head[0];
    uint64_t limit = sx_http_setting(sx_ws_server(websocket), SIX_WEBSOCKET_MAX_MESSAGE_BYTES);
    if (websocket->left > INT64_MAX) {
        fail(websocket, SX_WS_BAD_FRAME);
    } else if (websocket->left + sx_bytes_size(&websocket->message) > limit) {
        fail(websocket, SX_WS_TOO_BIG);
    }
}

static size_t take_head(six_websocket *websocket, six_slice input) {
    size_t used = 0;
    while (used < input.size) {
        websocket->head[websocket->head_size++] = (uint8_t)input.data[used++];
        if (websocket->head_size == 2 && !may_begin(websocket)) {
            fail(websocket, SX_WS_BAD_FRAME);
            break;
        }
        if (websocket->head_size > 2 &&
            websocket->head_size == 2 + length_size(websocket->head) + sizeof websocket->mask) {
            begin_payload(websocket);
            break;
        }
    }
    return used;
}

static void unmask(char *restrict out, const char *restrict in, size_t size, uint8_t mask[4]) {
    uint8_t wide[8];
    uint64_t key;
    memcpy(wide, mask, 4);
    memcpy(wide + 4, mask, 4);
    memcpy(&key, wide, sizeof key);
    size_t done = 0;
    for (uint64_t word; done + sizeof word <= size; done += sizeof word) {
        memcpy(&word, in + done, sizeof word);
        word ^= key;
        memcpy(out + done, &word, sizeof word);
    }
    for (; done < size; done++) {
        out[done] = (char)(in[done] ^ wide[done % 4]);
    }
    memcpy(mask, wide + size % 4, 4);
}

static bool is_text(uint8_t opening) { return (opening & SX_WS_OPCODE) == SX_WS_TEXT; }

/* Checks the part of a message that has come, so that a bad one fails without waiting for its end.
 */
static void check_message(six_websocket *websocket) {
    six_slice message = sx_bytes_slice(&websocket->message);
    set_collected(websocket, message.size);
    if (sx_loop_of(websocket)->collected_bytes >
        sx_http_setting(sx_ws_server(websocket), SIX_HTTP_MAX_COLLECTED_BYTES)) {
        fail(websocket, SX_WS_TRY_LATER);
    } else if (is_text(websocket->opening) && !(websocket->opening & SX_WS_COMPRESSED)) {
        ptrdiff_t good = sx_utf8_check(
            (six_slice){message.data + websocket->checked, message.size - websocket->checked});
        if (good < 0) {
            fail(websocket, SX_WS_BAD_DATA);
        } else {
            websocket->checked += (size_t)good;
        }
    }
}

static size_t take_payload(six_websocket *websocket, six_slice input) {
    size_t size = input.size < websocket->left ? input.size : (size_t)websocket->left;
    bool control = is_control(websocket->head);
    websocket->left -= size;
    if (!control && websocket->state != SX_WS_OPEN) {
        return size;
    }
    sx_bytes *payload = control ? &websocket->control : &websocket->message;
    char *room = sx_bytes_reserve(payload, blocks_of(websocket), size);
    if (!room) {
        fail(websocket, SX_WS_TRY_LATER);
        return size;
    }
    unmask(room, input.data, size, websocket->mask);
    payload->end += size;
    if (!control) {
        check_message(websocket);
    }
    return size;
}

static void end_message(six_websocket *websocket) {
    uint8_t opening = websocket->opening;
    size_t checked = websocket->checked;
    sx_bytes message = sx_bytes_take(&websocket->message);
    websocket->opening = 0;
    sx_ws_drop_message(websocket);
    six_status status = SIX_OK;
    if (opening & SX_WS_COMPRESSED && websocket->state == SX_WS_OPEN) {
        sx_bytes packed = sx_bytes_take(&message);
        status = sx_ws_inflate(sx_ws_server(websocket), &packed, &message);
        sx_bytes_clear(&packed, blocks_of(websocket));
    }
    six_slice bytes = sx_bytes_slice(&message);
    if (status == SIX_OK && is_text(opening) &&
        !sx_is_utf8((six_slice){bytes.data + checked, bytes.size - checked})) {
        status = SIX_ECORRUPT;
    }
    if (status < 0) {
        fail(websocket, status == SIX_ECORRUPT ? SX_WS_BAD_DATA
                        : status == SIX_ELIMIT ? SX_WS_TOO_BIG
                                               : SX_WS_TRY_LATER);
    } else if (websocket->state == SX_WS_OPEN) {
        six_value value = {.kind = is_text(opening) ? SIX_TEXT : SIX_BYTES,
                           .bits = bytes.size,
                           .data = bytes.data};
        sx_handle_emit(&websocket->handle, SX_WS_MESSAGE, &value, 1);
    }
    sx_bytes_clear(&message, blocks_of(websocket));
}

static void take_close(six_websocket *websocket, six_slice payload) {
    if (payload.size < 2) {
        fail(websocket, payload.size ? SX_WS_BAD_FRAME : SX_WS_NO_CODE);
        return;
    }
    uint16_t code = (uint16_t)((uint8_t)payload.data[0] << 8 | (uint8_t)payload.data[1]);
    six_slice reason = {payload.data + 2, payload.size - 2};
    if (!sx_ws_code_is_valid(code)) {
        fail(websocket, SX_WS_BAD_FRAME);
    } else if (!sx_is_utf8(reason)) {
        fail(websocket, SX_WS_BAD_DATA);
    } else {
        sx_ws_finish(websocket, code, reason);
    }
}

static void end_control(six_websocket *websocket) {
    sx_bytes control = sx_bytes_take(&websocket->control);
    six_slice payload = sx_bytes_slice(&control);
    int opcode = websocket->head[0] & SX_WS_OPCODE;
    if (opcode == SX_WS_CLOSE) {
        take_close(websocket, payload);
    } else if (opcode == SX_WS_PING) {
        sx_ws_answer_ping(websocket, payload);
    } else if (websocket->state == SX_WS_OPEN) {
        six_value value = sx_bytes_value(payload.data, payload.size);
        sx_handle_emit(&websocket->handle, SX_WS_PONG_EVENT, &value, 1);
    }
    sx_bytes_clear(&control, blocks_of(websocket));
}

size_t sx_ws_parse(six_websocket *websocket, six_slice input) {
    size_t used = 0;
    while (used < input.size && websocket->state != SX_WS_DONE && !websocket->paused &&
           !sx_loop_of(websocket)->failed) {
        six_slice rest = {input.data + used, input.size - used};
        used += websocket->in_payload ? take_payload(websocket, rest) : take_head(websocket, rest);
        if (websocket->in_payload && !websocket->left && websocket->state != SX_WS_DONE) {
            websocket->in_payload = false;
            websocket->head_size = 0;
            if (is_control(websocket->head)) {
                end_control(websocket);
            } else if (websocket->head[0] & SX_WS_FINAL) {
                end_message(websocket);
            }
        }
    }
    return websocket->state == SX_WS_DONE ? input.size : used;
}
