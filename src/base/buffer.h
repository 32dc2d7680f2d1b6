/* Bytes that are collected before they are written. All zeros is an empty buffer. */
#pragma once

#include <string.h>

#include "base/vec.h"

struct buffer {
    uint8_t *items;
    size_t count, capacity;
};

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    if (!buffer->items || buffer->capacity - buffer->count < size) {
        buffer->capacity = 2 * (buffer->count + size);
        buffer->items = xreallocarray(buffer->items, buffer->capacity, 1);
    }
    memcpy(buffer->items + buffer->count, bytes, size);
    buffer->count += size;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends the buffer's text, and returns it for the caller to free. */
static inline char *buffer_finish(struct buffer *buffer)
{
    buffer_append(buffer, "", 1);
    return (char *)buffer->items;
}
