#include "symbols/elf/file_stamp.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/bus_error.h"
#include "base/clock.h"
#include "base/hash.h"

#define HEAD_BYTES 4096
#define TAIL_BYTES 12288

struct file_stamp file_stamp_take(int fd)
{
    struct stat status = {0};
    fstat(fd, &status);
    return (struct file_stamp){
        .size = (uint64_t)status.st_size,
        .modified = (uint64_t)status.st_mtim.tv_sec * SECOND + (uint64_t)status.st_mtim.tv_nsec,
        .bus_errors = bus_error_count(),
    };
}

bool file_stamps_match(const struct file_stamp *a, const struct file_stamp *b)
{
    return a->size == b->size && a->modified == b->modified && a->bus_errors == b->bus_errors;
}

bool file_stamp_holds(const struct file_stamp *stamp, int fd)
{
    struct file_stamp now = file_stamp_take(fd);
    return file_stamps_match(&now, stamp);
}

static uint64_t hash_part(int fd, uint64_t offset, size_t size)
{
    uint8_t bytes[TAIL_BYTES];
    ssize_t count = pread(fd, bytes, size, (off_t)offset);
    return hash_bytes(bytes, count < 0 ? 0 : (size_t)count);
}

uint64_t file_fingerprint(int fd, uint64_t size)
{
    return hash_mix(size + hash_part(fd, 0, HEAD_BYTES)) +
           hash_part(fd, size - min_u64(size, TAIL_BYTES), TAIL_BYTES);
}
