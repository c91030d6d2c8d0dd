/* The queue of the default executor, and what its threads run.
 *
 * Where it can, each side wakes the other only after dropping the GIL. A thread that is woken while
 * the GIL is held goes straight back to sleep, which triples the context switches of a job. */
#include "native.h"

#include <semaphore.h>

typedef struct {
    PyObject ob_base;
    /* A deque of (loop, future, function, args), where None tells a thread to end. */
    PyObject *jobs;
    /* Called on the loop with (loop, future, result, failure). */
    PyObject *finish;
    _Atomic Py_ssize_t unfinished;
    sem_t available;
} queue;

static PyObject *append_name;
static PyObject *popleft_name;
static PyObject *cancelled_name;

/* Getting the GIL back can take milliseconds, so a batch of jobs must not drop it for each. */
static bool is_lone(const queue *self, PyObject *job) {
    PyObject *loop = PyTuple_Check(job) && PyTuple_GET_SIZE(job) ? PyTuple_GET_ITEM(job, 0) : job;
    return SP_HAS_GIL && !self->unfinished && PyObject_TypeCheck(loop, &sp_loop_type) &&
           !sp_loop_has_ready((sp_loop *)loop);
}

static PyObject *queue_put(PyObject *object, PyObject *job) {
    queue *self = (queue *)object;
    PyObject *result = PyObject_CallMethodOneArg(self->jobs, append_name, job);
    if (!result) {
        return NULL;
    }
    bool lone = is_lone(self, job);
    self->unfinished++;
    PyThreadState *thread = lone ? PyEval_SaveThread() : NULL;
    sem_post(&self->available);
    if (lone) {
        PyEval_RestoreThread(thread);
    }
    return result;
}

static PyObject *call(PyObject *future, PyObject *function, PyObject *args) {
    PyObject *cancelled = PyObject_CallMethodNoArgs(future, cancelled_name);
    if (cancelled == Py_False) {
        Py_SETREF(cancelled, PyObject_Call(function, args, NULL));
    }
    return cancelled;
}

/* Runs a job, and queues its outcome. Fills `wake` if the loop must then be woken. */
static int run(queue *self, PyObject *job, sp_wake *wake) {
    sp_loop *loop;
    PyObject *future;
    PyObject *function;
    PyObject *args;
    if (!PyArg_ParseTuple(job, "O!OOO!", &sp_loop_type, &loop, &future, &function, &PyTuple_Type,
                          &args)) {
        return -1;
    }
    PyObject *result = call(future, function, args);
    PyObject *failure = result ? NULL : sp_take_raised();
    PyObject *outcome[] = {(PyObject *)loop, future, result ? result : Py_None,
                           failure ? failure : Py_None};
    sp_handle *handle =
        sp_handle_new(&sp_handle_type, loop, self->finish, outcome, SP_COUNT(outcome), NULL);
    Py_XDECREF(result);
    Py_XDECREF(failure);
    self->unfinished--;
    if (!handle) {
        return -1;
    }
    /* Nobody waits on a loop that is closed. */
    int status = loop->closed ? 0 : sp_loop_append(loop, (PyObject *)handle, wake);
    Py_DECREF(handle);
    return status;
}

static PyObject *queue_serve(PyObject *object, PyObject *Py_UNUSED(ignored)) {
    queue *self = (queue *)object;
    sp_wake wake = {0};
    for (;;) {
        PyThreadState *thread = PyEval_SaveThread();
        sp_loop_wake(&wake);
        while (sem_wait(&self->available) < 0) {
        }
        PyEval_RestoreThread(thread);
        PyObject *job = PyObject_CallMethodNoArgs(self->jobs, popleft_name);
        if (!job || job == Py_None) {
            return job;
        }
        if (run(self, job, &wake) < 0) {
            PyErr_WriteUnraisable(job);
        }
        Py_DECREF(job);
    }
}

static PyObject *queue_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    static PyObject *deque;
    PyObject *finish;
    if (!PyArg_ParseTuple(args, "O", &finish) || !sp_import(&deque, "collections", "deque")) {
        return NULL;
    }
    queue *self = (queue *)type->tp_alloc(type, 0);
    if (!self) {
        return NULL;
    }
    sem_init(&self->available, 0, 0);
    self->finish = Py_NewRef(finish);
    self->jobs = PyObject_CallNoArgs(deque);
    if (!self->jobs) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void queue_dealloc(PyObject *object) {
    queue *self = (queue *)object;
    sem_destroy(&self->available);
    Py_XDECREF(self->jobs);
    Py_DECREF(self->finish);
    Py_TYPE(self)->tp_free(self);
}

static PyTypeObject queue_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "sixphase._executor_queue.Queue",
    .tp_basicsize = sizeof(queue),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = queue_new,
    .tp_dealloc = queue_dealloc,
    .tp_methods = (PyMethodDef[]){{"put", queue_put, METH_O, NULL},
                                  {"serve", queue_serve, METH_NOARGS, NULL},
                                  {0}},
    .tp_members =
        (PyMemberDef[]){{"unfinished", T_PYSSIZET, offsetof(queue, unfinished), READONLY, NULL},
                        {0}},
};

static int fill(PyObject *module) {
    append_name = PyUnicode_InternFromString("append");
    popleft_name = PyUnicode_InternFromString("popleft");
    cancelled_name = PyUnicode_InternFromString("cancelled");
    return append_name && popleft_name && cancelled_name ? PyModule_AddType(module, &queue_type)
                                                         : -1;
}

SP_SUBMODULE(executor_queue, NULL, fill)
