/* ASGI's `receive`: the request's body, and then the news that the request is over. */
#include "asgi.h"

static six_status on_outcome(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_request *request = (sp_request *)user;
    if (args[0].kind == SIX_ERROR) {
        request->peer_ended = true;
        request->gone |= six_error_status(args[0].data) != SIX_EENDED;
        sp_request_wake(request);
    }
    return SIX_OK;
}

void sp_request_watch(sp_request *request) {
    if (!request->watched && !sp_request_is_finished(request)) {
        request->watched = true;
        if (sp_request_await(request, six_http_watch, on_outcome) < 0) {
            request->peer_ended = request->gone = true;
        }
    }
}

static void lose_body(sp_request *request) { request->body_ended = request->peer_ended = true; }

/* The part is kept with the request, so that none is lost if the call that waits is cancelled. */
static six_status on_read(uintptr_t user, const six_value *args, size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_request *request = (sp_request *)user;
    SP_LOCK(request);
    request->reading = false;
    request->body_ended = !args[2].bits;
    if (args[0].kind != SIX_ERROR) {
        request->part = PyBytes_FromStringAndSize(args[1].data, (Py_ssize_t)args[1].bits);
    }
    if (!request->part) {
        lose_body(request);
    }
    sp_request_wake(request);
    return PyErr_Occurred() ? sp_failed() : SIX_OK;
}

/* Takes what has arrived of the body, or else starts to wait for it. */
static int fetch(sp_request *request) {
    six_slice part = {"", 0};
    int32_t more =
        request->has_body ? six_http_try_read(request->dispatcher->server, request->id, &part) : 0;
    if (more >= 0) {
        request->body_ended = !more;
        request->burst += part.size;
        request->part = PyBytes_FromStringAndSize(part.data, (Py_ssize_t)part.size);
        return request->part ? 0 : -1;
    }
    if (more == SIX_EWRONGTHREAD || more == SIX_EFORKED) {
        sp_raise(more);
        return -1;
    }
    request->reading = more == SIX_EAGAIN && sp_request_await(request, six_http_read, on_read) >= 0;
    if (!request->reading) {
        lose_body(request);
    }
    return 0;
}

static sp_outcome give(PyObject **message, PyObject *type, PyObject *body, bool more) {
    *message = PyDict_New();
    if (*message &&
        (PyDict_SetItem(*message, sp_words.type, type) < 0 ||
         (body && (PyDict_SetItem(*message, sp_words.body, body) < 0 ||
                   PyDict_SetItem(*message, sp_words.more_body, more ? Py_True : Py_False) < 0)))) {
        Py_CLEAR(*message);
    }
    return *message ? SP_DONE : SP_FAILED;
}

sp_outcome sp_asgi_receive(sp_request *request, PyObject **message) {
    if (request->burst >= SP_BURST_LIMIT) {
        return SP_PAUSE;
    }
    if (!sp_request_is_finished(request)) {
        if (!request->part && !request->body_ended && !request->reading && fetch(request) < 0) {
            return SP_FAILED;
        }
        if (request->part) {
            sp_outcome outcome =
                give(message, sp_words.request, request->part, !request->body_ended);
            Py_CLEAR(request->part);
            return outcome;
        }
        sp_request_watch(request);
        if (request->reading || !(request->peer_ended || request->gone)) {
            return SP_WAIT;
        }
    }
    request->told_disconnect = true;
    /* This counts too, or a loop that never looks at the type would stop the whole server. */
    request->burst += 1024;
    return give(message, sp_words.disconnect, NULL, false);
}
