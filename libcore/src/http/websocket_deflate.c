/* permessage-deflate (RFC 7692).
 *
 * Neither side keeps its context from one message to the next. That packs small messages less well,
 * but one pair of codecs then serves all of a server's connections, in the place of 300 KB each. */
#include "http/websocket.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

/* Below the one, compressing costs more than it saves; above the other, it would hold up the loop.
 */
enum { LEAST_TO_DEFLATE = 1024, MOST_TO_DEFLATE = 1 << 20 };

/* zlib's bit in `data_type`. A message that ends anywhere else was cut off. */
enum { BETWEEN_BLOCKS = 128 };

/* What a flush ends with, and senders leave out. */
static const char flush_tail[] = {0, 0, (char)0xff, (char)0xff};

/* Returns the window's bits that a parameter's value names, or 0. */
static int window_bits(six_slice value) {
    if (value.size > 2 && *value.data == '"' && value.data[value.size - 1] == '"') {
        value = (six_slice){value.data + 1, value.size - 2};
    }
    if (value.size == 2 && value.data[0] == '1' && value.data[1] >= '0' && value.data[1] <= '5') {
        return 10 + value.data[1] - '0';
    }
    return SX_IS_WORD(value, "8") ? 8 : SX_IS_WORD(value, "9") ? 9 : 0;
}

/* Returns the limit that an offer puts on the server's window, 0 for none, or -1 to decline it. */
static int read_offer(six_slice offer) {
    if (!SX_IS_WORD(sx_next_item(&offer, ';'), "permessage-deflate")) {
        return -1;
    }
    int server_bits = 0;
    while (offer.size) {
        six_slice value = sx_next_item(&offer, ';');
        six_slice name = sx_next_item(&value, '=');
        int bits = window_bits(sx_trim(value));
        bool is_flag = SX_IS_WORD(name, "server_no_context_takeover") ||
                       SX_IS_WORD(name, "client_no_context_takeover");
        if (SX_IS_WORD(name, "server_max_window_bits") && bits) {
            server_bits = bits;
        } else if (SX_IS_WORD(name, "client_max_window_bits") ? value.size && !bits
                                                              : !is_flag || value.size) {
            return -1;
        }
    }
    return server_bits;
}

six_slice sx_ws_negotiate(six_websocket *websocket, six_slice offers,
                          char room[SX_WS_ANSWER_SIZE]) {
    while (offers.size) {
        int bits = read_offer(sx_next_item(&offers, ','));
        if (bits >= 0) {
            websocket->may_inflate = true;
            /* A client that wants a smaller window gets its messages as they are. */
            websocket->may_deflate = bits == 0 || bits == MAX_WBITS;
            char *out = SX_PUT(
                room, "permessage-deflate; server_no_context_takeover; client_no_context_takeover");
            if (bits) {
                out = sx_put_number(SX_PUT(out, "; server_max_window_bits="), (uint64_t)bits, 10);
            }
            return (six_slice){room, (size_t)(out - room)};
        }
    }
    return SX_SLICE("");
}

static z_stream *fresh_codec(z_stream **codec, bool deflates) {
    if (*codec) {
        (deflates ? deflateReset : inflateReset)(*codec);
        return *codec;
    }
    z_stream *made = calloc(1, sizeof *made);
    if (made &&
        (deflates ? deflateInit2(made, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY)
                  : inflateInit2(made, -MAX_WBITS)) != Z_OK) {
        free(made);
        return NULL;
    }
    return *codec = made;
}

six_status sx_ws_inflate(sx_http_server *server, sx_bytes *packed, sx_bytes *out) {
    sx_blocks *blocks = &sx_loop_of(server)->blocks;
    z_stream *codec = fresh_codec(&server->inflater, false);
    SX_TRY(codec ? sx_bytes_append(packed, blocks, flush_tail, sizeof flush_tail) : SIX_ENOMEM);
    uint64_t limit = sx_http_setting(server, SIX_WEBSOCKET_MAX_MESSAGE_BYTES);
    codec->next_in = (const Bytef *)sx_bytes_slice(packed).data;
    codec->avail_in = (uInt)sx_bytes_size(packed);
    for (;;) {
        size_t size = sx_bytes_size(out);
        size_t room = size < SX_BLOCK_SIZE      ? SX_BLOCK_SIZE
                      : size < limit - size + 1 ? size
                                                : limit - size + 1;
        codec->next_out = (Bytef *)sx_bytes_reserve(out, blocks, room);
        if (!codec->next_out) {
            return SIX_ENOMEM;
        }
        codec->avail_out = (uInt)room;
        int result = inflate(codec, Z_SYNC_FLUSH);
        out->end += room - codec->avail_out;
        if (sx_bytes_size(out) > limit) {
            return SIX_ELIMIT;
        }
        if (result == Z_STREAM_END && codec->avail_in > sizeof flush_tail) {
            /* RFC 7692, 7.2.1: more blocks may follow a final one. */
            inflateReset(codec);
        } else if (result == Z_STREAM_END ||
                   (result == Z_OK && !codec->avail_in && codec->data_type & BETWEEN_BLOCKS)) {
            return SIX_OK;
        } else if (result != Z_OK || codec->avail_out) {
            return result == Z_MEM_ERROR ? SIX_ENOMEM : SIX_ECORRUPT;
        }
    }
}

bool sx_ws_deflate(sx_http_server *server, six_slice message, sx_bytes *out) {
    if (message.size < LEAST_TO_DEFLATE || message.size > MOST_TO_DEFLATE) {
        return false;
    }
    z_stream *codec = fresh_codec(&server->deflater, true);
    char *room = sx_bytes_reserve(out, &sx_loop_of(server)->blocks, message.size);
    if (!codec || !room) {
        return false;
    }
    codec->next_in = (const Bytef *)message.data;
    codec->next_out = (Bytef *)room;
    codec->avail_in = codec->avail_out = (uInt)message.size;
    if (deflate(codec, Z_SYNC_FLUSH) != Z_OK || codec->avail_out == 0) {
        return false;
    }
    out->end += message.size - codec->avail_out - sizeof flush_tail;
    return true;
}

void sx_ws_free_codecs(sx_http_server *server) {
    inflateEnd(server->inflater);
    deflateEnd(server->deflater);
    free(server->inflater);
    free(server->deflater);
}
