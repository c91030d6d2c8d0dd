/* The head of a response with a file: validators, conditions and ranges (RFC 9110, 13 and 14). */
#include "http/static.h"

#define REQUEST_FIELD(name) sx_request_field(exchange, SX_SLICE(name))

void sx_validators_init(sx_validators *validators, const struct stat *info) {
    /* No inode number, so that copies on several hosts agree. */
    char *out = sx_put_number(SX_PUT(validators->tag, "\""), (uint64_t)info->st_mtim.tv_sec, 16);
    out = sx_put_number(SX_PUT(out, "-"), (uint64_t)info->st_mtim.tv_nsec, 16);
    out = SX_PUT(sx_put_number(SX_PUT(out, "-"), (uint64_t)info->st_size, 16), "\"");
    validators->tag_size = (size_t)(out - validators->tag);
    time_t now = time(NULL);
    time_t modified = info->st_mtim.tv_sec < now ? info->st_mtim.tv_sec : now;
    sx_date_set(&validators->modified, modified < 0 ? 0 : modified);
}

static bool same(six_slice left, six_slice right) {
    return left.size == right.size && left.size && memcmp(left.data, right.data, left.size) == 0;
}

static six_slice without_weakness(six_slice tag) {
    bool is_weak = tag.size > 2 && tag.data[0] == 'W' && tag.data[1] == '/';
    return is_weak ? (six_slice){tag.data + 2, tag.size - 2} : tag;
}

static bool same_strongly(six_slice left, six_slice right) {
    return same(left, right) && without_weakness(left).size == left.size;
}

static bool lists_tag(six_slice list, six_slice tag, bool strongly) {
    while (list.size) {
        six_slice item = sx_next_item(&list, ',');
        if (SX_IS_WORD(item, "*") ||
            (strongly ? same_strongly(item, tag)
                      : same(without_weakness(item), without_weakness(tag)))) {
            return true;
        }
    }
    return false;
}

/* Returns 200 if the request's conditions hold, else 304 or 412. */
static int32_t check_conditions(const sx_exchange *exchange, six_slice tag, six_slice modified) {
    six_slice wanted = REQUEST_FIELD("if-match");
    time_t limit = sx_date_parse(REQUEST_FIELD("if-unmodified-since"));
    if (wanted.data ? !lists_tag(wanted, tag, true)
                    : limit >= 0 && sx_date_parse(modified) > limit) {
        return 412;
    }
    six_slice known = REQUEST_FIELD("if-none-match");
    /* Only the very date counts, since a deployment that is rolled back has older files. */
    bool is_known = known.data ? lists_tag(known, tag, false)
                               : same(REQUEST_FIELD("if-modified-since"), modified);
    return is_known ? 304 : 200;
}

/* A number too large for any file stays so. */
static bool parse_position(six_slice text, uint64_t *out) {
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] < '0' || text.data[i] > '9') {
            return false;
        }
        *out = *out > INT64_MAX / 10 ? INT64_MAX : *out * 10 + (uint64_t)(text.data[i] - '0');
    }
    return true;
}

/* Returns 206 with the part, 416, or 200 for a field that is malformed or has several ranges. */
static int32_t parse_range(six_slice range, uint64_t size, uint64_t *first, uint64_t *last) {
    if (!SX_IS_WORD(sx_next_item(&range, '='), "bytes") || !memchr(range.data, '-', range.size)) {
        return 200;
    }
    six_slice from = sx_next_item(&range, '-');
    if (!parse_position(from, first) || !parse_position(range, last) ||
        (!from.size && !range.size) || (from.size && range.size && *last < *first) || !size) {
        return 200;
    }
    if (!from.size) {
        *first = *last < size ? size - *last : 0;
    }
    if (!from.size || !range.size || *last >= size) {
        *last = size - 1;
    }
    return *first < size ? 206 : 416;
}

static six_slice add_unless_given(sx_draft *draft, six_slice name, six_slice value) {
    six_slice given = sx_response_field(&draft->headers, name);
    if (!given.data) {
        sx_draft_add(draft, name, value);
    }
    return given.data ? given : value;
}

six_status sx_serve_file(sx_exchange *exchange, sx_draft *draft, sx_extent body,
                         const sx_validators *validators) {
    six_slice tag = add_unless_given(draft, SX_SLICE("etag"),
                                     (six_slice){validators->tag, validators->tag_size});
    six_slice modified = add_unless_given(draft, SX_SLICE("last-modified"),
                                          (six_slice){validators->modified.text, SX_DATE_SIZE});
    bool is_get = same(sx_slice_of(&exchange->request[SIX_REQUEST_METHOD]), SX_SLICE("GET"));
    int32_t status =
        is_get || exchange->is_head_request ? check_conditions(exchange, tag, modified) : 200;
    six_slice range = REQUEST_FIELD("range");
    uint64_t first = 0;
    uint64_t last = 0;
    if (status == 200 && is_get && range.size) {
        six_slice version = REQUEST_FIELD("if-range");
        if (!version.data || same_strongly(version, tag) || same(version, modified)) {
            status = parse_range(range, body.size, &first, &last);
        }
    }
    char text[sizeof "bytes -/" + (size_t)3 * SX_NUMBER_SIZE];
    if (status == 206 || status == 416) {
        char *out = SX_PUT(text, "bytes ");
        out = status == 416 ? SX_PUT(out, "*")
                            : sx_put_number(SX_PUT(sx_put_number(out, first, 10), "-"), last, 10);
        out = sx_put_number(SX_PUT(out, "/"), body.size, 10);
        sx_draft_add(draft, SX_SLICE("content-range"), (six_slice){text, (size_t)(out - text)});
        body.offset += first;
        body.size = last - first + 1;
    }
    if (status < 300) {
        add_unless_given(draft, SX_SLICE("accept-ranges"), SX_SLICE("bytes"));
        draft->headers.length = (int64_t)body.size;
        return sx_send_extent(exchange, status, &draft->headers, body);
    }
    sx_draft_remove(draft, SX_SLICE("content-type"));
    sx_draft_remove(draft, SX_SLICE("content-encoding"));
    if (status != 304) {
        sx_draft_remove(draft, SX_SLICE("cache-control"));
    }
    draft->headers.length = -1;
    return sx_respond(exchange, status, &draft->headers, SX_SLICE(""));
}

six_status sx_send_file(sx_exchange *exchange, int32_t status, const sx_headers *headers, int fd,
                        uint64_t offset, six_slice name) {
    struct stat info;
    if (fstat(fd, &info) < 0) {
        return sx_errno();
    }
    uint64_t size = (uint64_t)info.st_size;
    sx_extent body = {.fd = fd, .offset = offset, .size = offset < size ? size - offset : 0};
    if (exchange->response_state != SX_RESPONSE_NONE) {
        if (exchange->length >= 0 && (uint64_t)exchange->length - exchange->sent < body.size) {
            body.size = (uint64_t)exchange->length - exchange->sent;
        }
        return sx_send_extent(exchange, status, headers, body);
    }
    if (headers->length > (int64_t)body.size) {
        return SIX_ELENGTH;
    }
    body.size = headers->length < 0 ? body.size : (uint64_t)headers->length;
    if (status != 200 || !name.size) {
        return sx_send_extent(exchange, status, headers, body);
    }
    sx_validators validators;
    sx_validators_init(&validators, &info);
    sx_draft draft;
    SX_TRY(sx_draft_init(&draft, headers));
    add_unless_given(&draft, SX_SLICE("content-type"), sx_media_type_of(name));
    six_status result = sx_serve_file(exchange, &draft, body, &validators);
    sx_draft_free(&draft);
    return result;
}
