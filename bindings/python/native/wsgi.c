/* sixphase._wsgi: runs a WSGI application for each request of an HTTP server, on threads. */
#include "wsgi.h"

enum { MAX_REPORTED_METHOD = 32, MAX_REPORTED_PATH = 200 };

sp_wsgi_vocabulary sp_wsgi_words;

/* What names a request in a report, which can come when its head is no more. */
typedef struct {
    char method[MAX_REPORTED_METHOD];
    char path[MAX_REPORTED_PATH];
    Py_ssize_t method_size;
    Py_ssize_t path_size;
} label;

static Py_ssize_t keep(char *out, size_t capacity, const six_value *value) {
    size_t size = Py_MIN(capacity, (size_t)value->bits);
    memcpy(out, value->data, size);
    return (Py_ssize_t)size;
}

/* Reports the exception that is set. */
static void report(const sp_wsgi_dispatcher *self, const label *request) {
    PyObject *failure = sp_take_raised();
    PyObject *result =
        PyObject_CallFunction(self->report, "Ns#y#", failure, request->method, request->method_size,
                              request->path, request->path_size);
    if (!result) {
        PyErr_WriteUnraisable(self->report);
    }
    Py_XDECREF(result);
}

static int close_result(PyObject *result) {
    if (PyList_CheckExact(result) || !PyObject_HasAttr(result, sp_wsgi_words.close)) {
        return 0;
    }
    PyObject *outcome = PyObject_CallMethodNoArgs(result, sp_wsgi_words.close);
    Py_XDECREF(outcome);
    return outcome ? 0 : -1;
}

static void run(sp_wsgi_dispatcher *self, sp_wsgi_job *job) {
    label request;
    request.method_size = keep(request.method, MAX_REPORTED_METHOD, &job->head[SIX_REQUEST_METHOD]);
    request.path_size = keep(request.path, MAX_REPORTED_PATH, &job->head[SIX_REQUEST_PATH]);
    sp_wsgi_call *call = sp_wsgi_call_new(self, job->head);
    if (!call) {
        report(self, &request);
        six_http_abort(self->server, job->head[SIX_REQUEST_EXCHANGE].bits);
        return;
    }
    PyObject *args[] = {sp_wsgi_environ(call, job), (PyObject *)call};
    PyObject *result = args[0] ? PyObject_Vectorcall(self->app, args, 2, NULL) : NULL;
    if (!result || sp_wsgi_send(call, result) < 0) {
        report(self, &request);
        sp_wsgi_abort(call);
    }
    if (result && close_result(result) < 0) {
        report(self, &request);
    }
    Py_XDECREF(result);
    Py_XDECREF(args[0]);
    Py_DECREF(call);
}

static PyObject *dispatcher_serve(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    sp_wsgi_dispatcher *self = (sp_wsgi_dispatcher *)object;
    for (;;) {
        PyThreadState *thread = PyEval_SaveThread();
        bool goes_on = sp_wsgi_queue_wait(self->queue);
        PyEval_RestoreThread(thread);
        if (!goes_on) {
            sp_wsgi_forget_keys();
            Py_RETURN_NONE;
        }
        for (sp_wsgi_job *job = sp_wsgi_queue_take(self->queue, true); job;
             job = sp_wsgi_queue_take(self->queue, false)) {
            self->running++;
            run(self, job);
            sp_wsgi_job_free(job);
            self->running--;
        }
    }
}

static PyObject *dispatcher_stop(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    sp_wsgi_queue_stop(((sp_wsgi_dispatcher *)self)->queue);
    Py_RETURN_NONE;
}

static PyObject *dispatcher_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    sp_loop *loop;
    PyObject *server;
    PyObject *app;
    PyObject *template;
    Py_ssize_t limit;
    PyObject *report_function;
    void *core;
    if (!PyArg_ParseTuple(args, "O!OOO!nO", &sp_loop_type, &loop, &server, &app, &PyDict_Type,
                          &template, &limit, &report_function) ||
        sp_object_pointer(server, &core) < 0) {
        return NULL;
    }
    sp_wsgi_dispatcher *self = (sp_wsgi_dispatcher *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->app = Py_NewRef(app);
    self->template = Py_NewRef(template);
    self->report = Py_NewRef(report_function);
    /* The queue holds the reference. */
    self->server = core;
    six_status status = sp_wsgi_queue_new(loop->core, core, (size_t)limit, &self->queue);
    if (status < 0) {
        Py_DECREF(self);
        return sp_raise(status);
    }
    sp_loop_make_lazy(loop);
    return (PyObject *)self;
}

static int dispatcher_traverse(PyObject *object, visitproc visit, void *arg) {
    const sp_wsgi_dispatcher *self = (sp_wsgi_dispatcher *)object;
    Py_VISIT(self->app);
    Py_VISIT(self->template);
    Py_VISIT(self->report);
    return 0;
}

static void dispatcher_dealloc(PyObject *object) {
    sp_wsgi_dispatcher *self = (sp_wsgi_dispatcher *)object;
    PyObject_GC_UnTrack(self);
    sp_wsgi_queue_release(self->queue);
    Py_DECREF(self->app);
    Py_DECREF(self->template);
    Py_DECREF(self->report);
    PyObject_GC_Del(self);
}

static PyTypeObject dispatcher_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._wsgi.Dispatcher",
    .tp_doc = "Runs a WSGI application for each request of a server, until that closes.",
    .tp_basicsize = sizeof(sp_wsgi_dispatcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = dispatcher_new,
    .tp_dealloc = dispatcher_dealloc,
    .tp_traverse = dispatcher_traverse,
    .tp_methods = (PyMethodDef[]){{"serve", dispatcher_serve, METH_NOARGS, NULL},
                                  {"stop", dispatcher_stop, METH_NOARGS, NULL},
                                  {0}},
    .tp_members =
        (PyMemberDef[]){
            {"running", T_PYSSIZET, offsetof(sp_wsgi_dispatcher, running), READONLY, NULL}, {0}},
};

static int fill(PyObject *module) {
#define INTERN(name, text) sp_wsgi_words.name = PyUnicode_InternFromString(text);
    SP_WSGI_WORDS(INTERN)
#undef INTERN
    return PyErr_Occurred() || PyModule_AddType(module, &sp_wsgi_call_type) < 0
               ? -1
               : PyModule_AddType(module, &dispatcher_type);
}

SP_SUBMODULE(wsgi, NULL, fill)
