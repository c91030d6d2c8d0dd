/* Reading the records of a DNS answer (RFC 1035, section 4.1). */
#include "ops/records.h"

#include <ares.h>
#include <sixphase/dns.h>
#include <stdlib.h>

enum { CLASS_INTERNET = 1, MAX_FIELDS = 5 };

/* A read past `end` gives zeros and marks the reader broken, so only the result needs checking. */
typedef struct {
    const uint8_t *message;
    size_t size;
    const uint8_t *next;
    const uint8_t *end;
    bool broken;
    /* It is broken for lack of memory, through no fault of the answer. */
    bool starved;
} reader;

/* Each type's fields: a number of 16 bits, a name, an address of either family, or strings. */
static const char *layout_of(int32_t type) {
    switch (type) {
    case SIX_DNS_A:
        return "4";
    case SIX_DNS_AAAA:
        return "6";
    case SIX_DNS_NS:
    case SIX_DNS_CNAME:
    case SIX_DNS_PTR:
        return "n";
    case SIX_DNS_MX:
        return "#n";
    case SIX_DNS_SRV:
        return "###n";
    case SIX_DNS_TXT:
        return "s";
    default:
        return NULL;
    }
}

bool sx_is_record_type(int32_t type) { return layout_of(type) != NULL; }

static const uint8_t *take(reader *from, size_t size) {
    from->broken = from->broken || !from->next || size > (size_t)(from->end - from->next);
    if (from->broken) {
        return NULL;
    }
    from->next += size;
    return from->next - size;
}

static uint32_t take_number(reader *from, size_t size) {
    const uint8_t *bytes = take(from, size);
    uint32_t number = 0;
    for (size_t i = 0; bytes && i < size; i++) {
        number = number << 8 | bytes[i];
    }
    return number;
}

/* Returns a name with its unprintable bytes escaped, for ares_free_string, or null. */
static char *take_name(reader *from) {
    char *name = NULL;
    long size = 0;
    if (!from->broken) {
        int result = ares_expand_name(from->next, from->message, (int)from->size, &name, &size);
        from->broken = result != ARES_SUCCESS;
        from->starved = result == ARES_ENOMEM;
    }
    take(from, (size_t)size);
    return name;
}

static six_value take_strings(reader *from, sx_bytes *strings) {
    while (from->next < from->end && !from->broken) {
        size_t size = take_number(from, 1);
        six_value string = sx_bytes_value(take(from, size), size);
        from->starved = sx_bytes_append(strings, NULL, &string, sizeof string) < 0;
        from->broken = from->broken || from->starved;
    }
    return sx_list((const six_value *)(void *)strings->data, strings->end / sizeof(six_value));
}

static six_status read_record(sx_request *request, reader *from, const char *layout, uint32_t ttl) {
    six_value fields[MAX_FIELDS];
    size_t count = 0;
    char address[INET6_ADDRSTRLEN] = "";
    char *name = NULL;
    sx_bytes strings = {0};
    for (; *layout; layout++) {
        if (*layout == '#') {
            fields[count++] = sx_integer(take_number(from, 2));
        } else if (*layout == 'n') {
            name = take_name(from);
            fields[count++] = sx_text(name ? name : "");
        } else if (*layout == 's') {
            fields[count++] = take_strings(from, &strings);
        } else {
            const uint8_t *bytes = take(from, *layout == '4' ? 4 : 16);
            if (bytes) {
                uv_inet_ntop(*layout == '4' ? AF_INET : AF_INET6, bytes, address, sizeof address);
            }
            fields[count++] = sx_text(address);
        }
    }
    /* RFC 2181, section 8: a TTL with its top bit set counts as zero. */
    fields[count++] = sx_integer(ttl > INT32_MAX ? 0 : ttl);
    from->broken = from->broken || from->next != from->end;
    six_status status = from->broken ? SIX_OK : sx_request_add_row(request, fields, count);
    ares_free_string(name);
    sx_bytes_clear(&strings, NULL);
    return from->starved ? SIX_ENOMEM : status;
}

six_status sx_records_read(sx_request *request, int type, const uint8_t *message, size_t size) {
    reader from = {message, size, message, message + size, false, false};
    take(&from, 4);
    uint32_t questions = take_number(&from, 2);
    uint32_t answers = take_number(&from, 2);
    take(&from, 4);
    for (; questions && !from.broken; questions--) {
        ares_free_string(take_name(&from));
        take(&from, 4);
    }
    for (; answers && !from.broken; answers--) {
        ares_free_string(take_name(&from));
        bool wanted = take_number(&from, 4) == ((uint32_t)type << 16 | CLASS_INTERNET);
        uint32_t ttl = take_number(&from, 4);
        size_t length = take_number(&from, 2);
        const uint8_t *data = take(&from, length);
        if (data && wanted) {
            reader record = {message, size, data, data + length, false, false};
            SX_TRY(read_record(request, &record, layout_of(type), ttl));
            from.broken = record.broken;
        }
    }
    if (from.broken) {
        return from.starved ? SIX_ENOMEM
                            : sx_request_fail(request, SIX_EDNS, "the answer is malformed");
    }
    return request->rows.data ? SIX_OK : SIX_ENODATA;
}
