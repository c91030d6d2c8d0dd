/* What a client accepts, what a body is, and editing a response's head to say so. */
#include "http/negotiation.h"

#include <stdlib.h>

six_slice sx_request_field(const sx_exchange *exchange, six_slice name) {
    const six_value *list = &exchange->request[SIX_REQUEST_HEADERS];
    const six_value *items = list->data;
    for (size_t i = 0; i < list->bits; i += 2) {
        if (items[i].bits == name.size && memcmp(items[i].data, name.data, name.size) == 0) {
            return sx_slice_of(&items[i + 1]);
        }
    }
    return (six_slice){NULL, 0};
}

six_slice sx_response_field(const sx_headers *headers, six_slice name) {
    for (size_t i = 0; i < headers->count; i++) {
        if (sx_same_word(headers->items[i].name, name)) {
            return headers->items[i].value.size ? sx_trim(headers->items[i].value) : SX_SLICE("");
        }
    }
    return (six_slice){NULL, 0};
}

bool sx_response_lists(const sx_headers *headers, six_slice name, six_slice word) {
    for (size_t i = 0; i < headers->count; i++) {
        if (sx_same_word(headers->items[i].name, name) &&
            sx_lists_word(headers->items[i].value, word)) {
            return true;
        }
    }
    return false;
}

/* `weight` is such as "q=0.5", or empty. */
static bool is_above_zero(six_slice weight) {
    for (size_t i = 0; i < weight.size; i++) {
        if (weight.data[i] >= '1' && weight.data[i] <= '9') {
            return true;
        }
    }
    return weight.size == 0;
}

bool sx_accepts_coding(six_slice accepted, six_slice coding) {
    bool any = false;
    while (accepted.size) {
        six_slice item = sx_next_item(&accepted, ',');
        six_slice name = sx_next_item(&item, ';');
        if (sx_same_word(name, coding)) {
            return is_above_zero(item);
        }
        any |= SX_IS_WORD(name, "*") && is_above_zero(item);
    }
    return any;
}

static bool ends_with(six_slice text, six_slice lower) {
    return text.size >= lower.size &&
           sx_same_word((six_slice){text.data + text.size - lower.size, lower.size}, lower);
}

#define TYPE(ending, type) {{ending, sizeof(ending) - 1}, {type, sizeof(type) - 1}}
#define TEXT(ending, type) TYPE(ending, "text/" type "; charset=utf-8")

static const struct {
    six_slice ending;
    six_slice type;
} media_types[] = {
    TEXT(".html", "html"),
    TEXT(".css", "css"),
    TEXT(".js", "javascript"),
    TEXT(".mjs", "javascript"),
    TEXT(".txt", "plain"),
    TEXT(".htm", "html"),
    TEXT(".csv", "csv"),
    TEXT(".md", "markdown"),
    TEXT(".ics", "calendar"),
    TEXT(".vtt", "vtt"),
    TYPE(".json", "application/json"),
    TYPE(".map", "application/json"),
    TYPE(".png", "image/png"),
    TYPE(".jpg", "image/jpeg"),
    TYPE(".jpeg", "image/jpeg"),
    TYPE(".gif", "image/gif"),
    TYPE(".svg", "image/svg+xml"),
    TYPE(".webp", "image/webp"),
    TYPE(".avif", "image/avif"),
    TYPE(".bmp", "image/bmp"),
    TYPE(".ico", "image/x-icon"),
    TYPE(".woff2", "font/woff2"),
    TYPE(".woff", "font/woff"),
    TYPE(".ttf", "font/ttf"),
    TYPE(".otf", "font/otf"),
    TYPE(".wasm", "application/wasm"),
    TYPE(".webmanifest", "application/manifest+json"),
    TYPE(".xml", "application/xml"),
    TYPE(".xhtml", "application/xhtml+xml"),
    TYPE(".atom", "application/atom+xml"),
    TYPE(".rss", "application/rss+xml"),
    TYPE(".yaml", "application/yaml"),
    TYPE(".yml", "application/yaml"),
    TYPE(".pdf", "application/pdf"),
    TYPE(".zip", "application/zip"),
    TYPE(".gz", "application/gzip"),
    TYPE(".tar", "application/x-tar"),
    TYPE(".m3u8", "application/vnd.apple.mpegurl"),
    TYPE(".mp3", "audio/mpeg"),
    TYPE(".m4a", "audio/mp4"),
    TYPE(".ogg", "audio/ogg"),
    TYPE(".wav", "audio/wav"),
    TYPE(".flac", "audio/flac"),
    TYPE(".mp4", "video/mp4"),
    TYPE(".webm", "video/webm"),
    TYPE(".mov", "video/quicktime"),
};

six_slice sx_media_type_of(six_slice file_name) {
    for (size_t i = 0; i < SX_COUNT(media_types); i++) {
        if (ends_with(file_name, media_types[i].ending)) {
            return media_types[i].type;
        }
    }
    return SX_SLICE("application/octet-stream");
}

bool sx_is_compressible(six_slice media_type) {
    six_slice subtype = sx_next_item(&media_type, ';');
    if (SX_IS_WORD(sx_next_item(&subtype, '/'), "text")) {
        /* Proxies tend to gather a compressed body, and so would hold events back. */
        return !SX_IS_WORD(subtype, "event-stream");
    }
    return ends_with(subtype, SX_SLICE("json")) || ends_with(subtype, SX_SLICE("+xml")) ||
           ends_with(subtype, SX_SLICE("javascript")) || ends_with(subtype, SX_SLICE("yaml")) ||
           SX_IS_WORD(subtype, "xml") || SX_IS_WORD(subtype, "wasm") ||
           SX_IS_WORD(subtype, "ttf") || SX_IS_WORD(subtype, "otf");
}

six_status sx_draft_init(sx_draft *draft, const sx_headers *from) {
    size_t most = from->count + SX_DRAFT_ROOM;
    draft->items = most <= SX_DRAFT_FEW ? draft->few : malloc(most * sizeof(six_header));
    if (!draft->items) {
        return SIX_ENOMEM;
    }
    for (size_t i = 0; i < from->count; i++) {
        draft->items[i] = from->items[i];
    }
    draft->headers = *from;
    draft->headers.items = draft->items;
    return SIX_OK;
}

void sx_draft_add(sx_draft *draft, six_slice name, six_slice value) {
    draft->items[draft->headers.count++] = (six_header){name, value};
    draft->headers.size += name.size + value.size;
}

void sx_draft_remove(sx_draft *draft, six_slice name) {
    size_t kept = 0;
    for (size_t i = 0; i < draft->headers.count; i++) {
        if (sx_same_word(draft->items[i].name, name)) {
            draft->headers.size -= name.size + draft->items[i].value.size;
        } else {
            draft->items[kept++] = draft->items[i];
        }
    }
    draft->headers.count = kept;
}

void sx_draft_free(sx_draft *draft) {
    if (draft->items != draft->few) {
        free(draft->items);
    }
}
