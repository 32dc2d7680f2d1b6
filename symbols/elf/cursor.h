/* A bounds-checked sequential reader of an ELF image. A read past the end returns 0 and sets
 * `failed`, which stays set, so that a parser need check only once, at its end. */
#pragma once

#include <string.h>

#include "symbols/elf/elf_image.h"

struct cursor {
    uint64_t address;
    const uint8_t *bytes;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_at(const struct elf_image *image, uint64_t address)
{
    struct cursor cursor = {.address = address};
    cursor.bytes = elf_image_bytes(image, address, &cursor.left);
    cursor.failed = !cursor.bytes;
    return cursor;
}

/* Steps over some bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *taken = cursor->bytes;
    cursor->address += size;
    cursor->bytes += size;
    cursor->left -= size;
    return taken;
}

#define CURSOR_READ(cursor, type)                                                                  \
    ({                                                                                             \
        type value_ = 0;                                                                           \
        const uint8_t *bytes_ = cursor_take(cursor, sizeof value_);                                \
        if (bytes_)                                                                                \
            memcpy(&value_, bytes_, sizeof value_);                                                \
        value_;                                                                                    \
    })

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = CURSOR_READ(cursor, uint8_t);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) ? value | (~UINT64_C(0x7f) << shift) : value;
    }
    cursor->failed = true;
    return 0;
}

static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->failed ? 0 : strnlen((const char *)cursor->bytes, cursor->left);
    const uint8_t *text = cursor_take(cursor, length + 1);
    return text ? (const char *)text : "";
}
