/* The bytes of a word, compared all at once. A comparison gives 0xff in each byte where it holds.
 */
#pragma once

#include <stdint.h>
#include <string.h>

typedef uint8_t byte_vector __attribute__((vector_size(sizeof(uint64_t))));

#define BYTE_TOPS UINT64_C(0x8080808080808080)

/* The bytes need not be aligned. */
static inline byte_vector byte_vector_at(const uint8_t *bytes)
{
    byte_vector vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}
