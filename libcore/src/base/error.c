/* Errors that carry their detail. */
#include "base/object.h"

#include <stdlib.h>
#include <string.h>

struct six_error {
    sx_object object;
    six_status status;
    const char *operation;
    const char *subject;
    const char *message;
};

static const sx_class error_class = {.name = "error"};

/* The reference that it starts with is never dropped. */
static six_error out_of_memory = {
    {.class = &error_class, .refs = 1}, SIX_ENOMEM, "", "", "out of memory"};

six_error *six_error_new(six_status status, const char *operation, const char *subject,
                         const char *reason) {
    operation = operation ? operation : "";
    subject = subject ? subject : "";
    reason = reason ? reason : six_status_message(status);
    size_t text_size =
        2 * (strlen(operation) + strlen(subject) + 1) + strlen(reason) + sizeof "cannot  : ";
    six_error *error = malloc(sizeof *error + text_size);
    if (!error) {
        six_object_retain(&out_of_memory);
        return &out_of_memory;
    }
    sx_object_init(&error->object, &error_class, NULL);
    error->status = status;
    char *text = (char *)(error + 1);
    error->operation = text;
    text = stpcpy(text, operation) + 1;
    error->subject = text;
    text = stpcpy(text, subject) + 1;
    error->message = text;
    if (*operation) {
        text = stpcpy(stpcpy(stpcpy(text, "cannot "), operation), *subject ? " " : "");
    }
    stpcpy(stpcpy(stpcpy(text, subject), *operation || *subject ? ": " : ""), reason);
    return error;
}

six_status six_error_status(const six_error *error) {
    return sx_is(error, &error_class) ? error->status : SIX_EINVAL;
}

const char *six_error_message(const six_error *error) {
    return sx_is(error, &error_class) ? error->message : "";
}

const char *six_error_operation(const six_error *error) {
    return sx_is(error, &error_class) ? error->operation : "";
}

const char *six_error_subject(const six_error *error) {
    return sx_is(error, &error_class) ? error->subject : "";
}
