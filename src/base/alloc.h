/* Allocation that does not return NULL. Running out of memory aborts, and the crash handler then
 * restores the target and detaches, with the memory of reserve.h. */
#pragma once

#include <stdarg.h>

#include "base/common.h"

void *xzalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xzalloc_aligned(size_t alignment, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
void *xcopy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *xstring(const char *text) __attribute__((returns_nonnull));
char *xformat(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvformat(const char *format, va_list args) PRINTF_LIKE(1, 0) __attribute__((returns_nonnull));
