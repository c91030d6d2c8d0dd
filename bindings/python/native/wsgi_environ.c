/* A request's head as a WSGI environ. The template has the values of a plain "GET /". */
#include "names.h"
#include "wsgi.h"

#define IS(value, text) \
    ((value)->bits == sizeof(text) - 1 && memcmp((value)->data, text, sizeof(text) - 1) == 0)

static SP_UNSHARED sp_names known_keys;

void sp_wsgi_forget_keys(void) { sp_names_clear(&known_keys); }

static PyObject *latin1(const char *data, size_t size) {
    return PyUnicode_DecodeLatin1(data, (Py_ssize_t)size, NULL);
}

static PyObject *text_of(const six_value *value) { return latin1(value->data, value->bits); }

static PyObject *port_of(int32_t port) {
    char digits[10];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + (port % 10));
    } while (port /= 10);
    return latin1(digits + first, sizeof digits - first);
}

/* Takes over a reference, which may be a failure. */
static bool put(PyObject *environment, PyObject *key, PyObject *value) {
    bool done = value && PyDict_SetItem(environment, key, value) == 0;
    Py_XDECREF(value);
    return done;
}

/* A name is a token, and so ASCII. One with "_" gives None: it would pose as the one with "-". */
static PyObject *make_key(const six_value *name) {
    static const Py_UCS1 usual_prefix[] = {'H', 'T', 'T', 'P', '_'};
    const char *text = name->data;
    if (memchr(text, '_', name->bits)) {
        Py_RETURN_NONE;
    }
    size_t prefix =
        IS(name, "content-type") || IS(name, "content-length") ? 0 : sizeof usual_prefix;
    PyObject *key = PyUnicode_New((Py_ssize_t)(prefix + name->bits), 127);
    if (key) {
        Py_UCS1 *out = PyUnicode_1BYTE_DATA(key);
        memcpy(out, usual_prefix, prefix);
        for (size_t i = 0; i < name->bits; i++) {
            out[prefix + i] = text[i] == '-' ? '_' : Py_TOUPPER(text[i]);
        }
    }
    return key;
}

/* The values of a repeated field are joined. */
static bool put_field(PyObject *environment, PyObject *key, const six_value *field) {
    PyObject *value = text_of(&field[1]);
    Py_ssize_t before = PyDict_GET_SIZE(environment);
    PyObject *first = value ? PyDict_SetDefault(environment, key, value) : NULL;
    bool done = first != NULL;
    if (done && PyDict_GET_SIZE(environment) == before) {
        const char *format = IS(field, "cookie") ? "%U; %U" : "%U,%U";
        done = put(environment, key, PyUnicode_FromFormat(format, first, value));
    }
    Py_XDECREF(value);
    return done;
}

static bool put_fields(PyObject *environment, const six_value *head) {
    const six_value *fields = head[SIX_REQUEST_HEADERS].data;
    bool done = true;
    for (size_t i = 0; done && i < head[SIX_REQUEST_HEADERS].bits; i += 2) {
        if (!IS(&fields[i], "host")) {
            PyObject *key = sp_names_get(&known_keys, &fields[i], make_key);
            done = key && (key == Py_None || put_field(environment, key, &fields[i]));
            Py_XDECREF(key);
        }
    }
    const six_value *authority = &head[SIX_REQUEST_AUTHORITY];
    return done && (!authority->bits || put(environment, sp_wsgi_words.host, text_of(authority)));
}

static PyObject *path_of(const six_value *path) {
    if (!memchr(path->data, '%', path->bits)) {
        return text_of(path);
    }
    char *decoded = PyMem_Malloc(path->bits);
    PyObject *text = decoded
                         ? latin1(decoded, six_http_decode_path(path->data, path->bits, decoded))
                         : PyErr_NoMemory();
    PyMem_Free(decoded);
    return text;
}

static PyObject *protocol_of(const six_value *version) {
    return PyUnicode_FromString(version->bits == 10 ? "HTTP/1.0" : "HTTP/2");
}

static PyObject *input_of(sp_wsgi_call *call, six_buffer *body) {
    static PyObject *open_bytes;
    static PyObject *open_input;
    if (body) {
        return sp_import(&open_bytes, "io", "BytesIO")
                   ? PyObject_CallFunction(open_bytes, "y#", six_buffer_data(body),
                                           (Py_ssize_t)six_buffer_size(body))
                   : NULL;
    }
    return sp_import(&open_input, "sixphase.wsgi", "_open_input")
               ? PyObject_CallOneArg(open_input, (PyObject *)call)
               : NULL;
}

static bool put_client(PyObject *environment, const sp_wsgi_job *job) {
    const six_value *named = &job->head[SIX_REQUEST_FORWARDED_FOR];
    if (named->bits) {
        return put(environment, sp_wsgi_words.remote_address, text_of(named));
    }
    const char *host = job->ends->host[SIX_REMOTE];
    int32_t port = job->ends->port[SIX_REMOTE];
    return port < 0 ||
           (put(environment, sp_wsgi_words.remote_address, latin1(host, strlen(host))) &&
            put(environment, sp_wsgi_words.remote_port, port_of(port)));
}

/* Most servers have one address, so the template keeps the last. PEP 3333 allows no empty name or
 * port, which is what a Unix socket has. */
static bool note_local_address(sp_wsgi_dispatcher *dispatcher, const sp_wsgi_ends *ends) {
    bool is_tcp = ends->port[SIX_LOCAL] >= 0;
    const char *host = is_tcp ? ends->host[SIX_LOCAL] : "localhost";
    int32_t port = is_tcp ? ends->port[SIX_LOCAL] : 80;
    if (port == dispatcher->local_port && strcmp(host, dispatcher->local_host) == 0) {
        return true;
    }
    dispatcher->local_port = -1;
    if (!put(dispatcher->template, sp_wsgi_words.server_name, latin1(host, strlen(host))) ||
        !put(dispatcher->template, sp_wsgi_words.server_port, port_of(port))) {
        return false;
    }
    memcpy(dispatcher->local_host, host, strlen(host) + 1);
    dispatcher->local_port = port;
    return true;
}

static bool fill(PyObject *environment, sp_wsgi_call *call, const sp_wsgi_job *job) {
    const six_value *head = job->head;
    const six_value *method = &head[SIX_REQUEST_METHOD];
    const six_value *query = &head[SIX_REQUEST_QUERY];
    const six_value *version = &head[SIX_REQUEST_VERSION];
    const six_value *scheme = &head[SIX_REQUEST_SCHEME];
    const sp_wsgi_vocabulary *words = &sp_wsgi_words;
    return put(environment, words->path, path_of(&head[SIX_REQUEST_PATH])) &&
           put(environment, words->raw_uri, text_of(&head[SIX_REQUEST_TARGET])) &&
           put_client(environment, job) && put_fields(environment, head) &&
           (IS(method, "GET") || put(environment, words->method, text_of(method))) &&
           (!query->bits || put(environment, words->query, text_of(query))) &&
           (version->bits == 11 || put(environment, words->protocol, protocol_of(version))) &&
           (IS(scheme, "http") || put(environment, words->scheme, text_of(scheme))) &&
           (!IS(scheme, "https") || put(environment, words->https, Py_NewRef(words->on))) &&
           (!head[SIX_REQUEST_BODY_LENGTH].bits ||
            put(environment, words->input, input_of(call, job->body)));
}

static PyObject *copy_template(sp_wsgi_dispatcher *dispatcher, const sp_wsgi_ends *ends) {
    SP_LOCK(dispatcher->template);
    return note_local_address(dispatcher, ends) ? PyDict_Copy(dispatcher->template) : NULL;
}

PyObject *sp_wsgi_environ(sp_wsgi_call *call, const sp_wsgi_job *job) {
    PyObject *environment = copy_template(call->dispatcher, job->ends);
    if (environment && !fill(environment, call, job)) {
        Py_CLEAR(environment);
    }
    return environment;
}
