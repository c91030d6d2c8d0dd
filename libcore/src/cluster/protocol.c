/* Reading and writing the fields of frames. */
#include "cluster/protocol.h"

const six_value *sx_fields(const six_value *value, const char *shape) {
    if (value->kind != SIX_LIST || value->bits < strlen(shape)) {
        return NULL;
    }
    const six_value *fields = value->data;
    for (size_t i = 0; shape[i]; i++) {
        int32_t kind = shape[i] == 'i' ? SIX_INTEGER : shape[i] == 'b' ? SIX_BYTES : SIX_TEXT;
        if (shape[i] != '*' && fields[i].kind != kind) {
            return NULL;
        }
    }
    return fields;
}

six_status sx_send_fields(sx_wire *wire, uint8_t type, const six_value *fields, size_t count,
                          int fd) {
    six_value list = sx_list(fields, count);
    /* The first two are sent again, and a failure of the others goes to the user who asked. */
    bool may_fail = type == SX_FRAME_REPORT || type == SX_FRAME_IDLE || type == SX_FRAME_LISTEN ||
                    type == SX_FRAME_READY || type == SX_FRAME_WITHDRAW;
    return (may_fail ? sx_wire_try_urgent : sx_wire_send_urgent)(wire, type, &list, fd);
}

six_status sx_address_from_value(sx_address *address, const six_value *value) {
    memset(address, 0, sizeof *address);
    if (value->bits > sizeof address->local) {
        return SIX_EPROTO;
    }
    memcpy(address, value->data, value->bits);
    address->size = (socklen_t)value->bits;
    /* A path keeps its terminator. */
    address->local.sun_path[sizeof address->local.sun_path - 1] = '\0';
    return SIX_OK;
}
