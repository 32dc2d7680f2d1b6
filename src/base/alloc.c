#include "base/alloc.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/reserve.h"

static void *checked(void *block)
{
    if (!block) {
        log_line(LOG_QUIET, "cmemprof-attach: out of memory");
        abort();
    }
    return block;
}

void *xzalloc(size_t count, size_t size)
{
    return reserve_take(_Alignof(max_align_t), count, size)
               ?: checked(calloc(count ? count : 1, size ? size : 1));
}

void *xzalloc_aligned(size_t alignment, size_t size)
{
    return reserve_take(max_u64(alignment, _Alignof(max_align_t)), 1, size)
               ?: memset(checked(aligned_alloc(alignment, align_up(size, alignment))), 0, size);
}

void *xreallocarray(void *old, size_t count, size_t size)
{
    if (!reserve_guards(old))
        return checked(reallocarray(old, count ? count : 1, size ? size : 1));
    void *block = xzalloc(count, size);
    return old ? memcpy(block, old, min_u64(reserve_size_of(old), count * size)) : block;
}

void *xcopy(const void *bytes, size_t size)
{
    void *copy = xreallocarray(NULL, 1, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *xstring(const char *text)
{
    return xcopy(text, strlen(text) + 1);
}

char *xvformat(const char *format, va_list args)
{
    char *text;
    if (reserve_is_open()) {
        va_list copy;
        va_copy(copy, args);
        size_t size = (size_t)vsnprintf(NULL, 0, format, copy) + 1;
        va_end(copy);
        text = xzalloc(1, size);
        vsnprintf(text, size, format, args);
        return text;
    }
    int length = vasprintf(&text, format, args);
    return checked(length < 0 ? NULL : text);
}

char *xformat(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvformat(format, args);
    va_end(args);
    return text;
}
