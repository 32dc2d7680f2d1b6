#include "output/formats/pprof/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/units.h"
#include "output/formats/pprof_reader.h"

#define FIRST_CAPACITY (1 << 16)

static int refuse_size(struct failure *why, const char *verb)
{
    return remedy(why,
                  fail(why, EFBIG, "it %s more than the limit of %s", verb,
                       units_size(PPROF_SIZE_LIMIT).text),
                  "Check that it is a profile. For a smaller one, profile with a larger --rate or "
                  "with --per-process.");
}

static int refuse_unreadable(struct failure *why)
{
    int result = -errno;
    return remedy(why, fail(why, -result, "%s", strerror(-result)),
                  "Give the path of a pprof file that you may read, such as heap.pb.gz.");
}

static int reserve(struct reading *reading, struct buffer *buffer, size_t capacity)
{
    int result = reading_take_memory(reading, capacity - buffer->capacity);
    if (result < 0)
        return result;
    uint8_t *items = realloc(buffer->items, capacity);
    if (!items)
        return reading_refuse_memory(reading);
    buffer->items = items;
    buffer->capacity = capacity;
    return 0;
}

static int read_all(struct reading *reading, int fd, struct buffer *bytes)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return refuse_unreadable(reading->why);
    if ((uint64_t)status.st_size > PPROF_SIZE_LIMIT)
        return refuse_size(reading->why, "has");
    int result = reserve(reading, bytes, max_u64((uint64_t)status.st_size + 1, FIRST_CAPACITY));
    while (result == 0) {
        ssize_t count = read(fd, bytes->items + bytes->count, bytes->capacity - bytes->count);
        if (count <= 0)
            return count < 0 ? refuse_unreadable(reading->why) : 0;
        bytes->count += (size_t)count;
        if (bytes->count > PPROF_SIZE_LIMIT)
            return refuse_size(reading->why, "has");
        if (bytes->count == bytes->capacity)
            result = reserve(reading, bytes, min_u64(2 * bytes->capacity, PPROF_SIZE_LIMIT + 1));
    }
    return result;
}

static bool is_gzip(const uint8_t *bytes, size_t size)
{
    return size >= 2 && bytes[0] == 0x1f && bytes[1] == 0x8b;
}

/* Sets `plain->count`. It stores the bytes only if `plain` has its room already. */
static int gunzip(struct reading *reading, const struct buffer *packed, struct buffer *plain)
{
    z_stream stream = {.next_in = packed->items, .avail_in = (uInt)packed->count};
    int status = inflateInit2(&stream, MAX_WBITS + WITH_GZIP_HEADER);
    plain->count = 0;
    while (status == Z_OK && plain->count <= PPROF_SIZE_LIMIT) {
        uint8_t discarded[16384];
        size_t room = plain->items ? plain->capacity - plain->count : sizeof discarded;
        stream.next_out = plain->items ? plain->items + plain->count : discarded;
        stream.avail_out = (uInt)room;
        status = inflate(&stream, Z_NO_FLUSH);
        plain->count += room - stream.avail_out;
        if (status == Z_STREAM_END && is_gzip(stream.next_in, stream.avail_in))
            status = inflateReset(&stream); /* a gzip file may have several members */
    }
    inflateEnd(&stream);
    if (plain->count > PPROF_SIZE_LIMIT)
        return refuse_size(reading->why, "unpacks to");
    if (status == Z_MEM_ERROR)
        return reading_refuse_memory(reading);
    if (status == Z_BUF_ERROR)
        return reading_refuse_truncated(reading);
    if (status != Z_STREAM_END || stream.avail_in)
        return reading_refuse_damaged(reading, "its gzip data is not valid");
    return 0;
}

/* The first pass only measures, so a file that is too large takes no memory. */
static int unpack(struct reading *reading, struct buffer *bytes)
{
    struct buffer plain = {0};
    int result = gunzip(reading, bytes, &plain);
    if (result == 0)
        result = reserve(reading, &plain, plain.count + 1);
    if (result == 0)
        result = gunzip(reading, bytes, &plain);
    reading_return_memory(reading, bytes->capacity);
    VEC_FREE(bytes);
    *bytes = plain;
    return result;
}

int pprof_input_read(struct reading *reading, const char *path, struct buffer *plain)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return refuse_unreadable(reading->why);
    int result = read_all(reading, fd, plain);
    close(fd);
    if (result == 0 && is_gzip(plain->items, plain->count))
        result = unpack(reading, plain);
    if (result == 0 && plain->count == 0)
        return remedy(reading->why, fail(reading->why, ENODATA, "it is empty"),
                      "Check that the run which was to write it succeeded.");
    return result;
}
