/* A request's head as an ASGI scope. The template has the values of a plain "GET /". */
#include "asgi.h"

#define IS(value, text) \
    ((value)->bits == sizeof(text) - 1 && memcmp((value)->data, text, sizeof(text) - 1) == 0)

static PyObject *bytes_of(const six_value *value) {
    return PyBytes_FromStringAndSize(value->data, (Py_ssize_t)value->bits);
}

static PyObject *text_of(const six_value *value) {
    return PyUnicode_DecodeLatin1(value->data, (Py_ssize_t)value->bits, NULL);
}

/* ASGI has a method in upper case. HTTP/2 can bring any token, which is ASCII. */
static PyObject *method_of(const six_value *method) {
    PyObject *text = PyUnicode_New((Py_ssize_t)method->bits, 127);
    for (size_t i = 0; text && i < method->bits; i++) {
        PyUnicode_1BYTE_DATA(text)[i] = Py_TOUPPER(((const char *)method->data)[i]);
    }
    return text;
}

/* Takes over two references, either of which may be a failure. */
static PyObject *pair_of(PyObject *first, PyObject *second) {
    PyObject *pair = first && second ? PyTuple_New(2) : NULL;
    if (!pair) {
        Py_XDECREF(first);
        Py_XDECREF(second);
        return NULL;
    }
    PyTuple_SET_ITEM(pair, 0, first);
    PyTuple_SET_ITEM(pair, 1, second);
    /* Pairs of plain values are in no cycle. */
    PyObject_GC_UnTrack(pair);
    return pair;
}

static PyObject *address_of(six_server *server, six_exchange id, int32_t side) {
    char host[SIX_ADDRESS_SIZE];
    int32_t port;
    if (six_http_address(server, id, side, host, sizeof host, &port) < 0 ||
        (port < 0 && side == SIX_REMOTE)) {
        Py_RETURN_NONE;
    }
    PyObject *name = PyUnicode_DecodeFSDefault(host);
    return name ? pair_of(name, port < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(port)) : NULL;
}

static void release_addresses(uintptr_t user) {
    sp_need_gil();
    Py_DECREF((PyObject *)user);
}

PyObject *sp_asgi_addresses(const sp_dispatcher *dispatcher, const six_value *head) {
    PyObject *addresses = (PyObject *)(uintptr_t)head[SIX_REQUEST_CONNECTION].bits;
    if (addresses) {
        return Py_NewRef(addresses);
    }
    six_exchange id = head[SIX_REQUEST_EXCHANGE].bits;
    PyObject *client = address_of(dispatcher->server, id, SIX_REMOTE);
    if (!client) {
        return NULL;
    }
    /* The template has the server's address if every connection has the same. */
    PyObject *known = PyDict_GetItem(dispatcher->scope, sp_words.server);
    addresses =
        pair_of(client, known && known != Py_None ? Py_NewRef(Py_None)
                                                  : address_of(dispatcher->server, id, SIX_LOCAL));
    if (addresses && six_http_attach(dispatcher->server, id, (uintptr_t)addresses,
                                     release_addresses) == SIX_OK) {
        Py_INCREF(addresses);
    }
    return addresses;
}

static PyObject *headers_of(sp_names *names, const six_value *list) {
    const six_value *items = list->data;
    Py_ssize_t count = (Py_ssize_t)list->bits / 2;
    PyObject *headers = PyList_New(count);
    for (Py_ssize_t i = 0; headers && i < count; i++) {
        PyObject *pair =
            pair_of(sp_names_get(names, &items[2 * i], bytes_of), bytes_of(&items[(2 * i) + 1]));
        if (pair) {
            PyList_SET_ITEM(headers, i, pair);
        } else {
            Py_CLEAR(headers);
        }
    }
    return headers;
}

/* Returns new bytes: `prefix`, and then the path. */
static PyObject *join(PyObject *prefix, const six_value *path) {
    size_t before = (size_t)PyBytes_GET_SIZE(prefix);
    PyObject *whole = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(before + path->bits));
    if (whole) {
        memcpy(PyBytes_AS_STRING(whole), PyBytes_AS_STRING(prefix), before);
        memcpy(PyBytes_AS_STRING(whole) + before, path->data, path->bits);
    }
    return whole;
}

static PyObject *path_of(PyObject *prefix, const six_value *path) {
    size_t size = (size_t)PyBytes_GET_SIZE(prefix);
    if (!size && !memchr(path->data, '%', path->bits)) {
        return PyUnicode_DecodeUTF8(path->data, (Py_ssize_t)path->bits, "replace");
    }
    PyObject *whole = join(prefix, path);
    if (whole) {
        char *text = PyBytes_AS_STRING(whole);
        size += six_http_decode_path(path->data, path->bits, text + size);
        Py_SETREF(whole, PyUnicode_DecodeUTF8(text, (Py_ssize_t)size, "replace"));
    }
    return whole;
}

static PyObject *version_of(const six_value *version) {
    return Py_NewRef(version->bits == 10 ? sp_words.version_10 : sp_words.version_2);
}

/* Takes over a reference, which may be a failure. */
static bool put(PyObject *scope, PyObject *key, PyObject *value) {
    bool done = value && PyDict_SetItem(scope, key, value) == 0;
    Py_XDECREF(value);
    return done;
}

static bool put_address(PyObject *scope, PyObject *key, PyObject *address) {
    return address == Py_None || PyDict_SetItem(scope, key, address) == 0;
}

/* A proxy names no port. */
static bool put_client(PyObject *scope, const sp_request *request) {
    const six_value *named = &request->head[SIX_REQUEST_FORWARDED_FOR];
    return named->bits
               ? put(scope, sp_words.client, pair_of(text_of(named), PyLong_FromLong(0)))
               : put_address(scope, sp_words.client, PyTuple_GET_ITEM(request->addresses, 0));
}

static bool fill_scope(PyObject *scope, sp_request *request) {
    sp_dispatcher *dispatcher = request->dispatcher;
    const six_value *head = request->head;
    const six_value *method = &head[SIX_REQUEST_METHOD];
    const six_value *path = &head[SIX_REQUEST_PATH];
    const six_value *query = &head[SIX_REQUEST_QUERY];
    const six_value *version = &head[SIX_REQUEST_VERSION];
    const six_value *scheme = &head[SIX_REQUEST_SCHEME];
    request->method = IS(method, "GET") ? Py_NewRef(sp_words.get) : method_of(method);
    request->raw_path = request->method ? join(dispatcher->raw_root_path, path) : NULL;
    return put(scope, sp_words.raw_path, Py_XNewRef(request->raw_path)) &&
           put(scope, sp_words.path, path_of(dispatcher->root_path, path)) &&
           put(scope, sp_words.headers,
               headers_of(&dispatcher->header_names, &head[SIX_REQUEST_HEADERS])) &&
           put(scope, sp_words.state, PyDict_Copy(dispatcher->state)) &&
           put(scope, sp_words.asgi, PyDict_Copy(dispatcher->versions)) &&
           put(scope, sp_words.extensions, PyDict_Copy(dispatcher->extensions)) &&
           put_client(scope, request) &&
           put_address(scope, sp_words.server, PyTuple_GET_ITEM(request->addresses, 1)) &&
           (request->method == sp_words.get ||
            put(scope, sp_words.method, Py_NewRef(request->method))) &&
           (!query->bits || put(scope, sp_words.query_string, bytes_of(query))) &&
           (version->bits == 11 || put(scope, sp_words.http_version, version_of(version))) &&
           (IS(scheme, "http") || put(scope, sp_words.scheme, text_of(scheme)));
}

PyObject *sp_asgi_scope(sp_request *request) {
    PyObject *scope = PyDict_Copy(request->dispatcher->scope);
    if (scope && !fill_scope(scope, request)) {
        Py_CLEAR(scope);
    }
    return scope;
}
