/* Tells whether a file has been rewritten in place. A mapping or a descriptor shows the new
 * contents then, so what was read from it counts only if its stamp is still the same afterwards. */
#pragma once

#include "base/common.h"

struct file_stamp {
    uint64_t size;
    uint64_t modified; /* in nanoseconds of CLOCK_REALTIME */
    unsigned bus_errors;
};

/* Take the stamp before reading the file. */
struct file_stamp file_stamp_take(int fd);

bool file_stamps_match(const struct file_stamp *a, const struct file_stamp *b);

/* Whether the file is as it was, and no mapped page has been lost meanwhile. */
bool file_stamp_holds(const struct file_stamp *stamp, int fd);

/* A hash of the file's size and of both its ends. Those of an ELF file hold its headers, its build
 * id and the last of its symbols' names. */
uint64_t file_fingerprint(int fd, uint64_t size);
