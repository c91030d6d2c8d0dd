/* The life of an object on a loop. */
#include "loop/handle.h"

#include <stdlib.h>

void *sx_handle_new(six_loop *loop, const sx_class *class, size_t size) {
    sx_handle *handle = calloc(1, size);
    if (handle) {
        sx_object_init(&handle->object, class, &loop->home);
        handle->referenced = true;
        sx_list_append(&loop->handles, &handle->link);
    }
    return handle;
}

static void set_liveness(sx_handle *handle, bool active, bool referenced) {
    six_loop *loop = sx_loop_of(handle);
    loop->alive -= handle->active && handle->referenced;
    loop->alive += active && referenced;
    handle->active = active;
    handle->referenced = referenced;
}

void sx_handle_set_active(sx_handle *handle, bool active) {
    if (active != handle->active) {
        set_liveness(handle, active && sx_is_open(handle), handle->referenced);
    }
}

static void queue_close(sx_handle *handle) {
    sx_unlink(&handle->link);
    sx_list_append(&sx_loop_of(handle)->closing, &handle->link);
}

void sx_handle_begin_close(sx_object *object) {
    sx_handle *handle = (sx_handle *)object;
    sx_handle_set_active(handle, false);
    sx_loop_of(handle)->alive++;
    sx_handle_hold(handle);
    if (object->class->stop) {
        object->class->stop(object);
    }
    sx_handle_unhold(handle);
}

void sx_handle_unhold(sx_handle *handle) {
    if (--handle->holds == 0 && handle->object.state == SX_CLOSING) {
        queue_close(handle);
    }
}

void sx_handle_fail(sx_handle *handle, six_error *error) {
    if (sx_is_open(handle)) {
        handle->error = error;
        sx_handle_close(handle);
    } else {
        six_object_release(error);
    }
}

bool sx_handle_emit(sx_handle *handle, uint32_t event, const six_value *args, size_t count) {
    int32_t result = sx_emit(&handle->object, event, args, count);
    if (result == 0) {
        return false;
    }
    six_loop *loop = sx_loop_of(handle);
    if (result == SIX_EUNHANDLED && event == SX_EVENT_ERROR && count && args->kind == SIX_ERROR) {
        if (!handle->error_is_reported) {
            six_object_retain((void *)args->data);
            sx_loop_fail(loop, (six_error *)args->data);
        }
    } else if (result < 0) {
        sx_loop_fail(loop, six_error_new(result, NULL, NULL, NULL));
    }
    sx_loop_settle(loop);
    return true;
}

void sx_handle_emit_error(sx_handle *handle, six_error *error) {
    six_value argument = sx_error_value(error);
    sx_handle_emit(handle, SX_EVENT_ERROR, &argument, 1);
    six_object_release(error);
}

static void finish_close(sx_handle *handle) {
    sx_object *object = &handle->object;
    if (object->class->closed) {
        object->class->closed(object);
    }
    six_value failed = sx_bool(handle->error != NULL);
    if (handle->error) {
        sx_handle_emit_error(handle, handle->error);
        handle->error = NULL;
    }
    sx_handle_emit(handle, SX_EVENT_CLOSE, &failed, 1);
    sx_events_close(object);
    sx_loop_of(handle)->alive--;
    six_object_release(handle);
}

void sx_handles_run_close_phase(six_loop *loop) {
    const sx_link *last = loop->closing.prev;
    bool more = !sx_list_empty(&loop->closing);
    while (more && !loop->failed) {
        sx_link *link = sx_list_pop(&loop->closing);
        more = link != last;
        finish_close(SX_CONTAINER(link, sx_handle, link));
    }
}

void sx_handles_close_all(six_loop *loop) {
    /* Closing one may close others, so they are taken from a list that those leave too. */
    sx_link *left = &loop->unclosed;
    sx_list_splice(left, &loop->handles);
    while (!sx_list_empty(left)) {
        sx_link *link = sx_list_pop(left);
        sx_list_append(&loop->handles, link);
        sx_handle_close(SX_CONTAINER(link, sx_handle, link));
    }
}

void sx_handle_destroy(sx_object *object) {
    if (object->class->dispose) {
        object->class->dispose(object);
    }
    sx_events_free(object);
    free(object);
}

#define ENTER_HANDLE(object) \
    SX_ENTER_EVEN_CLOSED(object, NULL); \
    if (((sx_object *)(object))->class->close != sx_handle_begin_close) \
    return SIX_EINVAL

six_status six_object_set_ref(void *object, bool referenced) {
    ENTER_HANDLE(object);
    sx_handle *handle = object;
    set_liveness(handle, handle->active, referenced);
    return SIX_OK;
}

int32_t six_object_has_ref(void *object) {
    ENTER_HANDLE(object);
    return ((sx_handle *)object)->referenced;
}
