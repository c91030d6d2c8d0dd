/* The names, meanings and errno numbers of status codes. */
#include <sixphase/status.h>

#include <errno.h>

const char *six_status_name(six_status status) {
#define NAME(name, number, text) \
    case number: \
        return #name;
    switch (status) {
        SIX_SYSTEM_ERRORS(NAME)
        SIX_LIBRARY_ERRORS(NAME)
    default:
        return status < 0 ? "EUNKNOWN" : "OK";
    }
}

const char *six_status_message(six_status status) {
#define MESSAGE(name, number, text) \
    case number: \
        return text;
    switch (status) {
        SIX_SYSTEM_ERRORS(MESSAGE)
        SIX_LIBRARY_ERRORS(MESSAGE)
    default:
        return status < 0 ? "unknown error" : "success";
    }
}

six_status six_status_from_errno(int32_t number) {
#define FROM_ERRNO(name, code, text) \
    case name: \
        return code;
    switch (number) {
        SIX_SYSTEM_ERRORS(FROM_ERRNO)
    default:
        return SIX_EUNKNOWN;
    }
}

int32_t six_status_to_errno(six_status status) {
#define TO_ERRNO(name, code, text) \
    case code: \
        return name;
    switch (status) {
        SIX_SYSTEM_ERRORS(TO_ERRNO)
    default:
        return 0;
    }
}
