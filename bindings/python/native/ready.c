/* asyncio's ready queue, which runs as a snapshot in the core's prepare phase. */
#include "native.h"

#include <sched.h>

enum { FIRST_CAPACITY = 64, KEPT_CAPACITY = 16384 };

static six_status arm(sp_loop *loop);

/* Returns null if nothing is ready. */
static PyObject *pop(sp_loop *loop) {
    SP_LOCK(loop);
    if (!loop->count) {
        return NULL;
    }
    PyObject *handle = loop->ready[loop->first];
    loop->first = (loop->first + 1) & (loop->capacity - 1);
    loop->count--;
    return handle;
}

static size_t count_ready(sp_loop *loop) {
    SP_LOCK(loop);
    return loop->count;
}

bool sp_loop_has_ready(sp_loop *loop) { return count_ready(loop) > 0; }

void sp_ready_clear(sp_loop *loop) {
    SP_LOCK(loop);
    for (PyObject *handle = pop(loop); handle; handle = pop(loop)) {
        Py_DECREF(handle);
    }
    PyMem_Free((void *)loop->ready);
    loop->ready = NULL;
    loop->capacity = 0;
}

static int run_one(sp_loop *loop, PyObject *handle) {
    if (!loop->debug &&
        (Py_IS_TYPE(handle, &sp_handle_type) || Py_IS_TYPE(handle, &sp_timer_handle_type))) {
        return sp_handle_run((sp_handle *)handle);
    }
    PyObject *result = PyObject_CallMethodOneArg((PyObject *)loop, sp_run_handle_name, handle);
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
    for (size_t left = count_ready(loop); left && status == SIX_OK; left--) {
        PyObject *handle = pop(loop);
        if (!handle) {
            break;
        }
        status = run_one(loop, handle) < 0 ? sp_failed() : SIX_OK;
        Py_DECREF(handle);
    }
    SP_LOCK(loop);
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
    SP_LOCK(loop);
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

six_status sp_ready_set_runner(sp_loop *loop, PyThreadState *runner) {
    SP_LOCK(loop);
    loop->runner = runner;
    return runner && loop->count && !loop->armed ? arm(loop) : SIX_OK;
}

/* Another thread appends directly, and only has to wake the loop. It leaves the core alone even if
 * that is idle: without the GIL, the claim that it borrowed would turn away the loop's thread. */
static inline int append(sp_loop *loop, PyObject *handle, bool threadsafe, sp_wake *wake) {
    SP_LOCK(loop);
    if (loop->count == loop->capacity && grow(loop) < 0) {
        return -1;
    }
    six_status status = SIX_OK;
    if (!loop->armed) {
        bool keeps_off = !SP_HAS_GIL && threadsafe && loop->runner != PyThreadState_Get();
        status = keeps_off ? SIX_EWRONGTHREAD : arm(loop);
    }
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

int sp_loop_append(sp_loop *loop, PyObject *handle, sp_wake *wake) {
    return append(loop, handle, true, wake);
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

static inline int enqueue(sp_loop *loop, PyObject *handle, bool threadsafe) {
    sp_wake wake = {0};
    int result = append(loop, handle, threadsafe, &wake);
    if (wake.core) {
        /* Or the loop would wake only to wait for the GIL. */
        PyThreadState *thread = PyEval_SaveThread();
        sp_loop_wake(&wake);
        PyEval_RestoreThread(thread);
    }
    return result;
}

int sp_loop_enqueue(sp_loop *loop, PyObject *handle) { return enqueue(loop, handle, false); }

int sp_loop_enqueue_threadsafe(sp_loop *loop, PyObject *handle) {
    return enqueue(loop, handle, true);
}
