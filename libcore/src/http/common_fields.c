/* The fields that a server adds to every response. */
#include "http/exchange.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_TEXT_SIZE = 64 << 10, USUAL_FIELDS = 32 };

/* Their text follows the items. */
struct sx_common_fields {
    size_t count;
    six_header items[];
};

static bool parse_line(const char *line, size_t size, six_header *out) {
    const char *colon = memchr(line, ':', size);
    if (!colon) {
        return false;
    }
    size_t before = (size_t)(colon - line);
    *out = (six_header){{line, before}, sx_trim((six_slice){colon + 1, size - before - 1})};
    sx_headers checked;
    return sx_headers_check(&checked, out, 1) == SIX_OK && !sx_is_framing(out);
}

six_status sx_common_fields_set(sx_http_server *server, const char *text) {
    size_t size = strlen(text);
    if (size > MAX_TEXT_SIZE) {
        return SIX_ELIMIT;
    }
    size_t room = 1;
    for (const char *at = text; *at; at++) {
        room += *at == '\n';
    }
    struct sx_common_fields *fields = malloc(sizeof *fields + room * sizeof(six_header) + size + 1);
    if (!fields) {
        return SIX_ENOMEM;
    }
    fields->count = 0;
    for (const char *line = memcpy(fields->items + room, text, size + 1); *line;) {
        size_t length = strcspn(line, "\n");
        if (!parse_line(line, length, &fields->items[fields->count++])) {
            free(fields);
            return SIX_EHEADER;
        }
        line += length + (line[length] == '\n');
    }
    free(server->common_fields);
    server->common_fields = fields;
    return SIX_OK;
}

static bool has_field(const sx_headers *headers, six_slice name) {
    for (size_t i = 0; i < headers->count; i++) {
        six_slice each = headers->items[i].name;
        if (each.size == name.size && strncasecmp(each.data, name.data, name.size) == 0) {
            return true;
        }
    }
    return false;
}

void sx_common_fields_send(sx_exchange *exchange, const sx_headers *own) {
    const struct sx_common_fields *common = exchange->server->common_fields;
    six_header usual[USUAL_FIELDS];
    size_t room = own->count + common->count;
    six_header *items = room <= USUAL_FIELDS ? usual : malloc(room * sizeof *items);
    sx_headers all = *own;
    if (items) {
        all.items = items;
        for (size_t i = 0; i < own->count; i++) {
            items[i] = own->items[i];
        }
        for (const six_header *each = common->items; each < common->items + common->count; each++) {
            if (!has_field(own, each->name)) {
                items[all.count++] = *each;
                all.size += each->name.size + each->value.size;
                all.has_date |= SX_IS_WORD(each->name, "date");
            }
        }
    }
    exchange->wire->head(exchange, &all);
    if (items != usual) {
        free(items);
    }
}
