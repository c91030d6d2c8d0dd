/* How long a client is waited for. */
#include "http/patience.h"

bool sx_body_earn_time(const sx_http_server *server, uint64_t *deadline, size_t size) {
    uint64_t rate = sx_http_setting(server, SIX_HTTP_MIN_BODY_RATE);
    uint64_t now = sx_loop_of(server)->now;
    uint64_t earned =
        rate ? sx_after(*deadline > now ? *deadline : now, size * SX_SECOND / rate) : SX_NEVER;
    uint64_t most = sx_timeout_from(server, now, SIX_HTTP_STALL_TIMEOUT_NS);
    *deadline = earned < most ? earned : most;
    return earned >= most;
}

bool sx_write_has_stalled(sx_http_connection *connection) {
    six_stream *stream = connection->base.stream;
    uint64_t now = sx_loop_of(stream)->now;
    if (!stream->blocked) {
        connection->delivered_at = 0;
        return false;
    }
    /* The kernel's buffer can be so large that a slow reader frees no room in it for minutes. */
    uint64_t delivered =
        stream->sent - (stream->transport->in_flight ? stream->transport->in_flight(stream) : 0);
    if (!connection->delivered_at || delivered != connection->delivered) {
        connection->delivered = delivered;
        connection->delivered_at = now;
    }
    return now >= sx_timeout_from((sx_http_server *)connection->base.server,
                                  connection->delivered_at, SIX_HTTP_STALL_TIMEOUT_NS);
}
