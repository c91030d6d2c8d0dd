/* What the files of the native extension share.
 *
 * Everything here needs the GIL. A loop drops it for its poll, and may leave it dropped, so a
 * callback written in C begins with sp_need_gil. A function that fails returns null or -1 with an
 * exception set.
 *
 * On a free-threaded build, "the GIL" is the thread's being attached, which excludes nobody. There
 * a loop's objects belong to its thread, and what other threads may reach is under SP_LOCK.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <sixphase.h>
#include <stdatomic.h>
#include <structmember.h>

#define SP_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Casts a METH_FASTCALL or METH_KEYWORDS function for a PyMethodDef. */
#define SP_METHOD(function) ((PyCFunction)(void (*)(void))(function))

#ifdef Py_GIL_DISABLED
/* Locks a Python object until the end of the block. Like the GIL, the lock is let go whenever the
 * thread blocks, so it cannot deadlock, and a call into Python may let another thread in. */
#define SP_LOCK(object) \
    __attribute__((cleanup(PyCriticalSection_End))) PyCriticalSection sp_section; \
    PyCriticalSection_Begin(&sp_section, (PyObject *)(object))
#define SP_HAS_GIL false
/* For a cache that the GIL would guard. */
#define SP_UNSHARED _Thread_local
#else
#define SP_LOCK(object) (void)(object)
#define SP_HAS_GIL true
#define SP_UNSHARED
#endif

/* module.c */

typedef struct sp_submodule {
    PyModuleDef definition;
    int (*fill)(PyObject *module);
    struct sp_submodule *next;
} sp_submodule;

void sp_register(sp_submodule *submodule);

/* Makes the module sixphase._NAME from a PyMethodDef array and a function that adds the rest, such
 * as types. Either may be null. `fill` runs while sixphase is being imported, so it cannot import
 * the package's Python modules. */
#define SP_SUBMODULE(name, methods, fill_function) \
    __attribute__((constructor)) static void register_##name(void) { \
        static sp_submodule submodule = {.definition = {PyModuleDef_HEAD_INIT, \
                                                        .m_name = "sixphase._" #name, \
                                                        .m_size = -1, .m_methods = (methods)}, \
                                         .fill = (fill_function)}; \
        sp_register(&submodule); \
    }

/* Returns an attribute of a module, borrowed from `*cache`, where the first call stores it. */
PyObject *sp_import(PyObject **cache, const char *module, const char *name);

/* object.c */

/* One reference to a counted object of the core. Emitters and loops begin with it. */
typedef struct {
    PyObject ob_base;
    void *pointer;
} sp_object;

extern PyTypeObject sp_object_type;

/* Takes over a reference, also on failure. Null gives None. */
PyObject *sp_object_adopt(void *pointer);
/* Gives the borrowed pointer of an Object, a Resource, an emitter or a loop; null for None. */
int sp_object_pointer(PyObject *object, void **out);

/* error.c */

/* Raises the exception for a negative status, and returns null. */
PyObject *sp_raise(six_status status);
/* Returns the exception for an error, without raising it. */
PyObject *sp_exception(const six_error *error);
/* For a callback that returns to the core with an exception set: puts that aside, to stand for the
 * SIX_ECALLBACK that this returns wherever the code next comes back to Python on this thread. */
six_status sp_failed(void);
/* Takes the exception that is set, with its traceback. */
PyObject *sp_take_raised(void);
/* Raises an exception, taking over the reference, and returns null. */
PyObject *sp_set_raised(PyObject *exception);
/* Prints a failure that was put aside and that the core then had nobody to give to. */
void sp_report_unclaimed(void);

/* value.c */

/* The tag of a host value whose bits are a borrowed PyObject. Others convert to int. */
enum { SP_HOST_TAG = 0x5079 };

PyObject *sp_from_value(const six_value *value);
PyObject *sp_from_values(const six_value *values, size_t count);
/* Each of these appends to the list `*keep`, made on demand, what its result points into. */
void *sp_scratch(PyObject **keep, size_t size);
int sp_to_slice(PyObject *text_or_buffer, PyObject **keep, six_slice *out);
int sp_to_string(PyObject *path_or_none, PyObject **keep, const char **out);
const six_value *sp_to_values(PyObject *sequence, PyObject **keep, size_t *count);
/* Converts each item of a sequence into an array, which ends with an item of zeros. */
typedef int (*sp_converter)(PyObject *item, PyObject **keep, void *out);
void *sp_to_array(PyObject *sequence, PyObject **keep, size_t item_size, sp_converter convert,
                  size_t *count);

/* callback.c */

/* The trampoline: `user` is a callable. A coroutine that it returns becomes a task. */
six_status sp_call(uintptr_t user, const six_value *args, size_t count);
/* Drops the reference that `user` is. This and sp_call take the GIL if the thread lacks it. */
void sp_release(uintptr_t user);

/* emitter.c */

extern PyTypeObject sp_emitter_type;
/* Makes the core object of a stand-alone emitter at its first use, or waits for its turn at it. The
 * turn lasts while the caller has the emitter locked. */
int sp_emitter_prepare(PyObject *emitter);

/* handle.c: a callback with its arguments and context, as asyncio.Handle is. */

typedef struct sp_loop sp_loop;

typedef struct {
    PyVarObject ob_base;
    /* Null once it is cancelled and not running. */
    PyObject *callback;
    PyObject *context;
    PyObject *source_traceback;
    PyObject *weak_references;
    sp_loop *loop;
    /* For a timer: its id until it is due, and its deadline. */
    six_timer timer;
    double when;
    bool running;
    bool cancelled;
    PyObject *args[];
} sp_handle;

extern PyTypeObject sp_handle_type;
extern PyTypeObject sp_timer_handle_type;

/* `context` may be null or None, for a copy of the current one. */
sp_handle *sp_handle_new(PyTypeObject *type, sp_loop *loop, PyObject *callback,
                         PyObject *const *args, Py_ssize_t count, PyObject *context);
/* Fails only with what must end the run. Other exceptions go to the loop's exception handler. */
int sp_handle_run(sp_handle *handle);

/* loop.c and ready.c: the base class of sixphase.Loop. */

struct sp_loop {
    PyObject ob_base;
    six_loop *core;
    /* The ready queue: a ring whose capacity is a power of two. SP_LOCK guards it, with `armed`,
     * `posted` and `runner`. */
    PyObject **ready;
    size_t capacity;
    size_t first;
    size_t count;
    /* Whether anything was ready when the last poll began. In asyncio, that goes before its I/O. */
    bool ready_at_poll;
    /* Whether the core will run the queue, and whether a post is on its way to arrange that. */
    bool armed;
    bool posted;
    /* Whether the GIL stays dropped after a poll, until a callback needs it. */
    bool lazy;
    char closed;
    char debug;
    char stopping;
    PyObject *task_factory;
    PyObject *thread_id;
    PyThreadState *polling_thread;
    /* The thread that is inside the core's run, if any. */
    PyThreadState *runner;
    /* The first transport to write since the last poll. It is only compared. */
    const void *first_writer;
    /* Python functions that are on the pool or wait for it. */
    size_t pool_calls;
};

extern PyTypeObject sp_loop_type;

extern PyObject *sp_run_handle_name;

int sp_loop_init(void);
/* From now on a turn takes the GIL only if one of its callbacks needs it. */
void sp_loop_make_lazy(sp_loop *loop);

extern atomic_bool sp_has_lazy_loop;
void sp_retake_gil(void);
/* Takes the GIL, for the rest of the turn, if this thread's loop has left it dropped. */
static inline void sp_need_gil(void) {
    if (atomic_load_explicit(&sp_has_lazy_loop, memory_order_relaxed)) {
        sp_retake_gil();
    }
}

/* Casts, or raises TypeError. */
sp_loop *sp_loop_of(PyObject *object);
/* Appends a handle, ours or asyncio's, to the ready queue. */
int sp_loop_enqueue(sp_loop *loop, PyObject *handle);
/* The same from any thread, even while another starts or closes the loop. */
int sp_loop_enqueue_threadsafe(sp_loop *loop, PyObject *handle);
/* That in two steps, for a thread that is about to drop the GIL anyway. The second needs no
 * GIL, does nothing with a `wake` of zeros, and leaves it so. */
typedef struct {
    six_loop *core;
    sp_loop *loop;
} sp_wake;
int sp_loop_append(sp_loop *loop, PyObject *handle, sp_wake *wake);
void sp_loop_wake(sp_wake *wake);
/* As loop.call_soon, returning the handle. `context` may be null. */
PyObject *sp_call_soon(sp_loop *loop, PyObject *callback, PyObject *const *args, Py_ssize_t count,
                       PyObject *context);
/* As loop.create_task. The task runs in `context`, or in a copy of the current one if null. */
PyObject *sp_create_task(sp_loop *loop, PyObject *coroutine, PyObject *context);
PyObject *sp_create_future(sp_loop *loop);
bool sp_loop_has_ready(sp_loop *loop);
/* Notes the thread that runs the loop from now on, or null, and sees to what is ready. */
six_status sp_ready_set_runner(sp_loop *loop, PyThreadState *runner);
void sp_ready_clear(sp_loop *loop);
