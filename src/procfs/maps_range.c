#include "procfs/maps_range.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/buffer.h"
#include "base/number.h"

/* struct procmap_query of <linux/fs.h>, from Linux 6.11. */
struct query {
    uint64_t size, flags, address;
    struct range range;
    uint64_t permissions, page_size, offset, inode;
    uint32_t device_major, device_minor;
    uint32_t name_size, build_id_size;
    uint64_t name_address, build_id_address;
};

#define QUERY_IOCTL _IOWR('f', 17, struct query)

enum {
    QUERY_READABLE = 0x01,
    QUERY_WRITABLE = 0x02,
    QUERY_EXECUTABLE = 0x04,
    QUERY_SHARED = 0x08,
    QUERY_COVERING_OR_NEXT = 0x10,
};

/* For the paths of all the mappings together. A query fails if its path does not fit. */
#define PATHS_BYTES ((size_t)4 * PATH_MAX)

static bool read_by_queries(int fd, struct range range, struct maps *maps)
{
    char *path = maps->text = xreallocarray(NULL, PATHS_BYTES, 1);
    const char *last = path + PATHS_BYTES - 1;
    while (range.start < range.end && path < last) {
        struct query query = {sizeof query, QUERY_COVERING_OR_NEXT, range.start,
                              .name_size = (uint32_t)(last - path), .name_address = (uint64_t)path};
        *path = '\0'; /* an anonymous mapping gets no name */
        if (ioctl(fd, QUERY_IOCTL, &query) < 0)
            return errno == ENOENT;
        if (query.range.start >= range.end)
            return true;
        maps_add(maps,
                 (struct mapping){query.range, query.offset,
                                  makedev(query.device_major, query.device_minor), query.inode,
                                  .readable = query.permissions & QUERY_READABLE,
                                  .writable = query.permissions & QUERY_WRITABLE,
                                  .executable = query.permissions & QUERY_EXECUTABLE,
                                  .shared = query.permissions & QUERY_SHARED},
                 path);
        path += max_u64(query.name_size, 1);
        range.start = query.range.end;
    }
    return range.start >= range.end;
}

/* The kernel makes the text as it is read, and maps new libraries below what is there already, so
 * this usually ends early. A text that ends before the range does is that of a dying process. */
static bool read_by_lines(pid_t tid, struct range range, struct maps *maps)
{
    char path[32], *line = NULL;
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    struct buffer text = {0};
    uint64_t start = 0, end = 0;
    size_t capacity = 0;
    for (ssize_t length; end < range.end && (length = getline(&line, &capacity, file)) > 0;) {
        const char *at = line;
        if (number_take(&at, 16, &start) && *at++ == '-' && number_take(&at, 16, &end) &&
            start < range.end && end > range.start)
            buffer_append(&text, line, (size_t)length);
    }
    free(line);
    fclose(file);
    maps_parse(buffer_finish(&text), maps);
    return end >= range.end;
}

bool maps_read_range(const struct memory_handle *handle, pid_t tid, struct range range,
                     struct maps *maps)
{
    if (read_by_queries(handle->maps, range, maps) || read_by_lines(tid, range, maps))
        return true;
    maps_release(maps);
    return false;
}
