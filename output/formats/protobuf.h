/* The subset of the protocol buffers wire format that pprof needs. */
#pragma once

#include "base/buffer.h"

/* A bare number, as in a packed list. */
void protobuf_varint(struct buffer *out, uint64_t value);

/* A field of any integer type or bool. Zero is the default, and is left out. */
void protobuf_integer(struct buffer *out, unsigned field, uint64_t value);

void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size);

/* What is written between these two is a nested message or a packed list. The second takes the
 * result of the first. */
size_t protobuf_begin(struct buffer *out, unsigned field);
void protobuf_end(struct buffer *out, size_t start);
