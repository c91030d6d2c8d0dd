/* The HTTP server. */
#include "http/h1.h"
#include "http/h2.h"
#include "http/static.h"
#include "http/websocket.h"

#include <stdlib.h>

#define SETTING(name) [(name) - SIX_HTTP_MAX_HEAD_BYTES]

static const struct {
    uint64_t usual;
    uint64_t least;
    uint64_t most;
} setting_values[SX_HTTP_SETTINGS] = {
    SETTING(SIX_HTTP_MAX_HEAD_BYTES) = {64 << 10, 64, 64 << 20},
    SETTING(SIX_HTTP_MAX_FIELDS) = {256, 1, 1 << 20},
    SETTING(SIX_HTTP_MAX_PIPELINE) = {32, 1, UINT16_MAX},
    SETTING(SIX_HTTP_MAX_BODY_BYTES) = {16 << 20, 0, UINT64_MAX},
    SETTING(SIX_HTTP_MAX_COLLECTED_BYTES) = {256 << 20, 0, UINT64_MAX},
    SETTING(SIX_HTTP_HEAD_TIMEOUT_NS) = {60 * SX_SECOND, 0, UINT64_MAX},
    SETTING(SIX_HTTP_STALL_TIMEOUT_NS) = {60 * SX_SECOND, 0, UINT64_MAX},
    SETTING(SIX_HTTP_IDLE_TIMEOUT_NS) = {65 * SX_SECOND, 0, UINT64_MAX},
    SETTING(SIX_HTTP_MIN_BODY_RATE) = {240, 0, SX_SECOND},
    SETTING(SIX_HTTP_MAX_STREAMS) = {128, 0, UINT16_MAX},
    SETTING(SIX_HTTP_GZIP_LEVEL) = {0, 0, 9},
    SETTING(SIX_HTTP_MIN_GZIP_BYTES) = {1024, 0, UINT64_MAX},
    SETTING(SIX_WEBSOCKET_MAX_MESSAGE_BYTES) = {16 << 20, 1, 1 << 30},
    SETTING(SIX_WEBSOCKET_PING_INTERVAL_NS) = {20 * SX_SECOND, 0, UINT64_MAX},
    SETTING(SIX_WEBSOCKET_PING_TIMEOUT_NS) = {20 * SX_SECOND, 0, UINT64_MAX},
    SETTING(SIX_WEBSOCKET_MESSAGE_DEFLATE) = {1, 0, 1},
    SETTING(SIX_HTTP_MAX_EXCHANGES) = {0, 0, UINT32_MAX},
    SETTING(SIX_HTTP_LOG_FORMAT) = {SIX_HTTP_LOG_TEXT, 0, SIX_HTTP_LOG_JSON},
};

static six_status set(six_server *server, int32_t setting, uint64_t value) {
    size_t index = (size_t)setting - SIX_HTTP_MAX_HEAD_BYTES;
    if (index >= SX_HTTP_SETTINGS) {
        return SIX_EINVAL;
    }
    if (value < setting_values[index].least || value > setting_values[index].most) {
        return SIX_ERANGE;
    }
    ((sx_http_server *)server)->settings[index] = value;
    return SIX_OK;
}

static void connection_closed(sx_connection *base) {
    sx_http_connection *connection = (sx_http_connection *)base;
    free(connection->peer_name);
    if (connection->release_attached) {
        connection->release_attached(connection->attached);
    }
}

static void server_closed(sx_object *object) { sx_log_close((sx_http_server *)object); }

static void dispose_server(sx_object *object) {
    free(((sx_http_server *)object)->proxies);
    free(((sx_http_server *)object)->header_senders);
    free(((sx_http_server *)object)->common_fields);
    sx_exchanges_free((sx_http_server *)object);
    sx_ws_free_codecs((sx_http_server *)object);
    sx_mounts_free((sx_http_server *)object);
}

const sx_class sx_http_server_class = {
    SX_HANDLE_CLASS,
    .name = "http server",
    .base = &sx_server_class,
    .events = (const char *const[]){SX_SERVER_EVENTS, "request", "requestError", NULL},
    .stop = sx_server_stop_now,
    .closed = server_closed,
    .dispose = dispose_server};

static void wind_down(sx_connection *connection) {
    sx_h2 *h2 = ((sx_http_connection *)connection)->h2;
    if (h2) {
        sx_h2_wind_down(h2);
    } else if (((sx_http_connection *)connection)->websocket) {
        sx_ws_wind_down(((sx_http_connection *)connection)->websocket);
    } else if (((sx_h1 *)connection)->phase < SX_H1_HTTP2) {
        sx_h1_timeouts_update((sx_h1 *)connection);
    }
}

static six_slice alpn(const six_server *server) {
    return sx_http_setting((const sx_http_server *)server, SIX_HTTP_MAX_STREAMS)
               ? SX_SLICE("\2h2\10http/1.1\10http/1.0")
               : SX_SLICE("\10http/1.1\10http/1.0");
}

/* Every connection begins as HTTP/1.1. */
static const sx_protocol http_protocol = {.connection_size = sizeof(sx_h1),
                                          .serve = sx_h1_serve,
                                          .wind_down = wind_down,
                                          .closed = connection_closed,
                                          .set = set,
                                          .alpn = alpn};

six_status six_http_server_new(six_loop *loop, six_server **out) {
    SX_ENTER(loop, &sx_loop_class);
    if (!out) {
        return SIX_EINVAL;
    }
    sx_http_server *server =
        sx_server_new(loop, &sx_http_server_class, &http_protocol, sizeof *server);
    if (!server) {
        return SIX_ENOMEM;
    }
    for (size_t i = 0; i < SX_HTTP_SETTINGS; i++) {
        server->settings[i] = setting_values[i].usual;
    }
    sx_link_init(&server->spare_exchanges);
    sx_log_init(&server->log);
    if (sx_proxies_set(&server->proxies, "127.0.0.0/8,::1,unix") < 0) {
        six_object_close(server);
        six_object_release(server);
        return SIX_ENOMEM;
    }
    *out = &server->server;
    return SIX_OK;
}

six_status six_http_set_text(six_server *server, int32_t setting, const char *text) {
    SX_ENTER(server, &sx_http_server_class);
    if (text && setting == SIX_HTTP_TRUSTED_PROXIES) {
        return sx_proxies_set(&((sx_http_server *)server)->proxies, text);
    }
    if (text && setting == SIX_HTTP_PROXY_PROTOCOL_FROM) {
        SX_TRY(sx_proxies_set(&((sx_http_server *)server)->header_senders, text));
        server->is_proxied = *text ? sx_sends_proxy_header : NULL;
        return SIX_OK;
    }
    if (text && setting == SIX_HTTP_COMMON_HEADERS) {
        return sx_common_fields_set((sx_http_server *)server, text);
    }
    return SIX_EINVAL;
}
