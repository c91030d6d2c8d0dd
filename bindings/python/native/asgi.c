/* sixphase._asgi: gives each request of an HTTP server a task that runs an ASGI application. */
#include "asgi.h"

/* Responses leave, and timers run, between turns. So a turn starts requests for only this long, or
 * only this many where their tasks run later. */
enum { TURN_BUDGET_NS = 2000000, TURN_BUDGET_TASKS = 32 };

sp_asgi_words sp_words;
static PyObject *eager_keywords;

/* An eager task runs until it first waits, so a request that never waits is never scheduled. */
static PyObject *create_task(sp_request *request, PyObject *context) {
    sp_loop *loop = request->dispatcher->loop;
#if PY_VERSION_HEX >= 0x030C0000
    static PyObject *task_type;
    if (!loop->task_factory || loop->task_factory == Py_None) {
        PyObject *args[] = {(PyObject *)request, (PyObject *)loop, context, Py_True};
        return sp_import(&task_type, "asyncio", "Task")
                   ? PyObject_Vectorcall(task_type, args, 1, eager_keywords)
                   : NULL;
    }
#endif
    return sp_create_task(loop, (PyObject *)request, context);
}

/* Returns whether the application has begun to run. */
static bool start(sp_request *request) {
    if (six_object_is_open(request->dispatcher->server) != 1) {
        request->gone = true;
        sp_request_end(request);
        return true;
    }
    Py_INCREF(request);
    PyObject *context = PyContext_Copy(request->dispatcher->context);
    PyObject *task = context ? create_task(request, context) : NULL;
    Py_XDECREF(context);
    if (!task) {
        sp_request_end(request);
    } else if (request->link) {
        request->task = task;
    } else {
        Py_DECREF(task);
    }
    bool has_run = !request->link || request->coroutine;
    Py_DECREF(request);
    return has_run;
}

static six_status start_some(uintptr_t user, const six_value *args, size_t count);

static six_status start_soon(sp_dispatcher *self) {
    six_status status =
        six_immediate_start(self->loop->core, start_some, (uintptr_t)self, sp_release, NULL);
    if (status >= 0) {
        Py_INCREF(self);
    }
    return status;
}

static six_status start_some(uintptr_t user, const six_value *Py_UNUSED(args),
                             size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_dispatcher *self = (sp_dispatcher *)user;
    uint64_t deadline = six_now() + TURN_BUDGET_NS;
    size_t scheduled = 0;
    while (self->first_unstarted) {
        sp_request *request = self->first_unstarted;
        self->first_unstarted = request->next_unstarted;
        bool spent = start(request) ? six_now() >= deadline : ++scheduled >= TURN_BUDGET_TASKS;
        if (spent && self->first_unstarted && start_soon(self) >= 0) {
            break;
        }
    }
    return SIX_OK;
}

/* A turn's requests start together after its reads. By then a short body has arrived, and the
 * interpreter stays in the processor's caches from one request to the next. */
static six_status on_request(uintptr_t user, const six_value *head, size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_dispatcher *self = (sp_dispatcher *)user;
    six_status status = self->first_unstarted ? SIX_OK : start_soon(self);
    if (status < 0) {
        return status;
    }
    sp_request *request = sp_request_new(self, head);
    if (!request) {
        return sp_failed();
    }
    *(self->first_unstarted ? &self->last_unstarted->next_unstarted : &self->first_unstarted) =
        request;
    self->last_unstarted = request;
    return SIX_OK;
}

static PyObject *dict_in(PyObject *scope, PyObject *key) {
    PyObject *value = PyDict_GetItem(scope, key);
    return value && PyDict_Check(value)
               ? Py_NewRef(value)
               : PyErr_Format(PyExc_TypeError, "the scope needs a dict as %R", key);
}

static int listen_to(sp_dispatcher *self) {
    six_status status =
        six_emitter_add(self->server, "request", 0, on_request, (uintptr_t)self, sp_release, NULL);
    if (status < 0) {
        sp_raise(status);
        return -1;
    }
    Py_INCREF(self);
    return 0;
}

static PyObject *dispatcher_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *loop;
    PyObject *server;
    PyObject *app;
    PyObject *websocket_app;
    PyObject *scope;
    PyObject *root_path;
    PyObject *raw_root_path;
    PyObject *report;
    void *core;
    if (!PyArg_ParseTuple(args, "O!OOOO!SSO", &sp_loop_type, &loop, &server, &app, &websocket_app,
                          &PyDict_Type, &scope, &root_path, &raw_root_path, &report) ||
        sp_object_pointer(server, &core) < 0) {
        return NULL;
    }
    sp_dispatcher *self = (sp_dispatcher *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    six_object_retain(core);
    self->server = core;
    self->loop = (sp_loop *)Py_NewRef(loop);
    self->app = Py_NewRef(app);
    self->websocket_app = Py_NewRef(websocket_app);
    self->scope = Py_NewRef(scope);
    self->root_path = Py_NewRef(root_path);
    self->raw_root_path = Py_NewRef(raw_root_path);
    self->report = Py_NewRef(report);
    if (!(self->versions = dict_in(scope, sp_words.asgi)) ||
        !(self->extensions = dict_in(scope, sp_words.extensions)) ||
        !(self->state = dict_in(scope, sp_words.state)) ||
        !(self->context = PyContext_CopyCurrent()) || listen_to(self) < 0) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static PyObject *dispatcher_tasks(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    PyObject *tasks = PyList_New(0);
    for (sp_request *each = ((sp_dispatcher *)self)->running; tasks && each; each = each->next) {
        if (each->task && PyList_Append(tasks, each->task) < 0) {
            Py_CLEAR(tasks);
        }
    }
    return tasks;
}

static int dispatcher_traverse(PyObject *object, visitproc visit, void *arg) {
    const sp_dispatcher *self = (sp_dispatcher *)object;
    PyObject *held[] = {
        (PyObject *)self->loop, self->app,   self->websocket_app, self->scope, self->versions,
        self->extensions,       self->state, self->context,       self->report};
    for (size_t i = 0; i < SP_COUNT(held); i++) {
        Py_VISIT(held[i]);
    }
    return 0;
}

static void dispatcher_dealloc(PyObject *object) {
    sp_dispatcher *self = (sp_dispatcher *)object;
    PyObject_GC_UnTrack(self);
    six_object_release(self->server);
    sp_names_clear(&self->header_names);
    PyObject *held[] = {
        (PyObject *)self->loop, self->app,        self->websocket_app, self->scope,
        self->versions,         self->extensions, self->state,         self->context,
        self->report,           self->root_path,  self->raw_root_path};
    for (size_t i = 0; i < SP_COUNT(held); i++) {
        Py_XDECREF(held[i]);
    }
    PyObject_GC_Del(self);
}

static PyTypeObject dispatcher_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._asgi.Dispatcher",
    .tp_doc = "Runs an ASGI application for each request of a server, until that closes.",
    .tp_basicsize = sizeof(sp_dispatcher),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .tp_new = dispatcher_new,
    .tp_dealloc = dispatcher_dealloc,
    .tp_traverse = dispatcher_traverse,
    .tp_methods = (PyMethodDef[]){{"tasks", dispatcher_tasks, METH_NOARGS, NULL}, {0}},
};

static int fill(PyObject *module) {
#define INTERN(name, text) sp_words.name = PyUnicode_InternFromString(text);
    SP_ASGI_WORDS(INTERN)
#undef INTERN
    eager_keywords = Py_BuildValue("(NNN)", PyUnicode_InternFromString("loop"),
                                   PyUnicode_InternFromString("context"),
                                   PyUnicode_InternFromString("eager_start"));
    if (PyErr_Occurred() || PyType_Ready(&sp_request_type) < 0 || PyType_Ready(&sp_call_type) < 0) {
        return -1;
    }
    return PyModule_AddType(module, &dispatcher_type);
}

SP_SUBMODULE(asgi, NULL, fill)
