/* asyncio's ready queue, which runs as a snapshot in the core's prepare phase. */
#include "native.h"

#include <sched.h>

enum { FIRST_CAPACITY = 64, KEPT_CAPACITY = 16384 };

static six_status arm(sp_loop *loop);

static PyObject *pop(sp_loop *loop) {
    PyObject *handle = loop->ready[loop->first];
    loop->first = (loop->first + 1) & (loop->capacity - 1);
    loop->count--;
    return handle;
}

void sp_ready_clear(sp_loop *loop) {
    while (loop->count) {
        Py_DECREF(pop(loop));
    }
    PyMem_Free((void *)loop->ready);
    loop->ready = NULL;
    loop->capacity = 0;
}

static int run_one(sp_loop *loop, PyObject *handle) {
    static PyObject *method;
    if (!loop->debug &&
        (Py_IS_TYPE(handle, &sp_handle_type) || Py_IS_TYPE(handle, &sp_timer_handle_type))) {
        return sp_handle_run((sp_handle *)handle);
    }
    if (!method && !(method = PyUnicode_InternFromString("_run_handle"))) {
        return -1;
    }
    PyObject *result = PyObject_CallMethodOneArg((PyObject *)loop, method, handle);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

/* The core holds no reference to the loop: closing it, at the latest when it is freed, ends these
 * callbacks. */
static six_status run_ready(uintptr_t user, const six_value *Py_UNUSED(args),
                            size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_loop *loop = (sp_loop *)user;
    six_status status = SIX_OK;
    for (size_t left = loop->count; left && loop->count && status == SIX_OK; left--) {
        PyObject *handle = pop(loop);
        status = run_one(loop, handle) < 0 ? sp_failed() : SIX_OK;
        Py_DECREF(handle);
    }
    loop->armed = false;
    if (loop->count) {
        six_status armed = arm(loop);
        return status < 0 ? status : armed;
    }
    if (loop->capacity > KEPT_CAPACITY) {
        sp_ready_clear(loop);
    }
    return status;
}

static six_status on_post(uintptr_t user, const six_value *Py_UNUSED(args),
                          size_t Py_UNUSED(count)) {
    sp_need_gil();
    sp_loop *loop = (sp_loop *)user;
    loop->posted = false;
    return loop->count && !loop->armed ? arm(loop) : SIX_OK;
}

static six_status arm(sp_loop *loop) {
    six_status status = six_prepare_start(loop->core, run_ready, (uintptr_t)loop, NULL, NULL);
    loop->armed = status == SIX_OK;
    return status;
}

static int grow(sp_loop *loop) {
    size_t capacity = loop->capacity ? loop->capacity * 2 : FIRST_CAPACITY;
    PyObject **ready = PyMem_New(PyObject *, capacity);
    if (!ready) {
        PyErr_NoMemory();
        return -1;
    }
    for (size_t i = 0; i < loop->count; i++) {
        ready[i] = loop->ready[(loop->first + i) & (loop->capacity - 1)];
    }
    PyMem_Free((void *)loop->ready);
    loop->ready = ready;
    loop->capacity = capacity;
    loop->first = 0;
    return 0;
}

/* The GIL guards the queue, so another thread appends directly and only has to wake the loop. */
int sp_loop_append(sp_loop *loop, PyObject *handle, sp_wake *wake) {
    if (loop->count == loop->capacity && grow(loop) < 0) {
        return -1;
    }
    six_status status = loop->armed ? SIX_OK : arm(loop);
    if (status < 0 && status != SIX_EWRONGTHREAD) {
        sp_raise(status);
        return -1;
    }
    loop->ready[(loop->first + loop->count++) & (loop->capacity - 1)] = Py_NewRef(handle);
    if (status == SIX_EWRONGTHREAD && !loop->posted) {
        loop->posted = true;
        six_object_retain(loop->core);
        *wake = (sp_wake){loop->core, loop};
    }
    return 0;
}

void sp_loop_wake(sp_wake *wake) {
    if (wake->core) {
        while (six_loop_post(wake->core, on_post, (uintptr_t)wake->loop, NULL) == SIX_ENOMEM) {
            sched_yield();
        }
        six_object_release(wake->core);
        *wake = (sp_wake){0};
    }
}

int sp_loop_enqueue(sp_loop *loop, PyObject *handle) {
    sp_wake wake = {0};
    int result = sp_loop_append(loop, handle, &wake);
    if (wake.core) {
        /* Or the loop would wake only to wait for the GIL. */
        PyThreadState *thread = PyEval_SaveThread();
        sp_loop_wake(&wake);
        PyEval_RestoreThread(thread);
    }
    return result;
}
