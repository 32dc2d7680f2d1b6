#include "target/module_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "procfs/memory.h"

/* How much of a file's start to compare. It covers the program headers and, by convention, the
 * build id. */
#define HEAD_BYTES 1024

static bool is_mapped_file(int fd, pid_t tid, const struct maps *maps,
                           const struct mapping *mapping)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_ino == mapping->inode &&
        status.st_dev == mapping->device)
        return true;

    /* On overlayfs and btrfs, stat() and /proc/PID/maps can give different device and inode numbers
     * for the same file, so compare the contents. */
    const struct mapping *head = maps_head_of(maps, mapping);
    char in_file[HEAD_BYTES], in_memory[HEAD_BYTES];
    return pread(fd, in_file, HEAD_BYTES, 0) == HEAD_BYTES &&
           memory_read(tid, head->range.start, in_memory, HEAD_BYTES) == 0 &&
           memcmp(in_file, in_memory, HEAD_BYTES) == 0;
}

int module_open_file(pid_t tid, const struct maps *maps, const struct mapping *mapping,
                     struct failure *why)
{
    char *paths[] = {
        xformat("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->range.start,
                mapping->range.end),
        xformat("/proc/%d/root%s", tid, mapping->path), xformat("/proc/%d/exe", tid),
        xformat("/proc/self/root%s", mapping->path), /* a chroot's paths are shown from our root */
    };
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (fd < 0 && (fd = files_open_regular(OUR_ROOT, paths[i])) >= 0 &&
            !is_mapped_file(fd, tid, maps, mapping)) {
            close(fd);
            fd = -1;
        }
        free(paths[i]);
    }
    return fd >= 0 ? fd : fail(why, ENOENT, "it was deleted or replaced, or may not be read");
}
