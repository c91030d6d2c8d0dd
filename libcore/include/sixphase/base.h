/* What every header needs: linkage, fixed-width types and the version. */
#ifndef SIXPHASE_BASE_H
#define SIXPHASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef SWIG
#define SIX_API
#else
#define SIX_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define SIX_BEGIN extern "C" {
#define SIX_END }
#else
#define SIX_BEGIN
#define SIX_END
#endif

SIX_BEGIN

/** Returns the version of the loaded library, such as "1.2.3". Thread: any. */
SIX_API const char *six_version(void);

/** Returns the monotonic clock that timers follow, in nanoseconds. Thread: any. */
SIX_API uint64_t six_now(void);

SIX_END

#endif
