#include "output/formats/protobuf.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2,
};

#define VARINT_MAX 10

void protobuf_varint(struct buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        VEC_PUSH(out, (uint8_t)(value | 0x80));
    VEC_PUSH(out, (uint8_t)value);
}

void protobuf_integer(struct buffer *out, unsigned field, uint64_t value)
{
    if (!value)
        return;
    protobuf_varint(out, field << 3 | WIRE_VARINT);
    protobuf_varint(out, value);
}

void protobuf_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size)
{
    size_t start = protobuf_begin(out, field);
    buffer_append(out, bytes, size);
    protobuf_end(out, start);
}

size_t protobuf_begin(struct buffer *out, unsigned field)
{
    protobuf_varint(out, field << 3 | WIRE_LENGTH);
    return out->count;
}

/* The length is known only now, so it is appended and then moved in front of the contents. */
void protobuf_end(struct buffer *out, size_t start)
{
    size_t size = out->count - start;
    protobuf_varint(out, size);
    uint8_t prefix[VARINT_MAX], *contents = out->items + start;
    size_t prefix_size = out->count - start - size;
    memcpy(prefix, contents + size, prefix_size);
    memmove(contents + prefix_size, contents, size);
    memcpy(contents, prefix, prefix_size);
}
