/* Marking memory that is kept for reuse, so that AddressSanitizer treats it as freed. */
#pragma once

#ifdef __SANITIZE_ADDRESS__
#define SX_MARKS_SPARES
#elif defined __has_feature
#if __has_feature(address_sanitizer)
#define SX_MARKS_SPARES
#endif
#endif

#ifdef SX_MARKS_SPARES
#include <sanitizer/asan_interface.h>
#define SX_MARK_SPARE(start, size) ASAN_POISON_MEMORY_REGION(start, size)
#define SX_MARK_IN_USE(start, size) ASAN_UNPOISON_MEMORY_REGION(start, size)
#else
#define SX_MARK_SPARE(start, size) ((void)0)
#define SX_MARK_IN_USE(start, size) ((void)0)
#endif
