#include "target/module_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

/* How much of a file's start to compare. It covers the program headers and, by convention, the
 * build id. */
#define HEAD_BYTES 1024

/* The end of a build id note's header, and the size of the usual id. */
static const char BUILD_ID_NOTE[] = "\3\0\0\0GNU";
#define BUILD_ID_BYTES 20

/* A link in /proc leads to a file that is mapped; a path, to whatever is there now. */
enum route {
    BY_LINK,
    BY_PATH
};

static bool is_mapped_file(int fd, enum route route, const struct process_view *view,
                           const struct mapping *mapping)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    if (status.st_ino == mapping->inode && status.st_dev == mapping->device)
        return true;

    /* On overlayfs and btrfs, stat() and /proc/PID/maps can give different device numbers for the
     * same file, and inode numbers that differ in their high bits. So compare the contents. */
    const struct mapping *head = maps_head_of(view->maps, mapping);
    char in_file[HEAD_BYTES], in_memory[HEAD_BYTES];
    if (pread(fd, in_file, HEAD_BYTES, 0) != HEAD_BYTES ||
        view_read(view, head->range.start, in_memory, HEAD_BYTES) < 0 ||
        memcmp(in_file, in_memory, HEAD_BYTES) != 0)
        return false;

    /* Without a build id, two versions of a file may well start alike. */
    return route == BY_LINK ||
           memmem(in_file, HEAD_BYTES - BUILD_ID_BYTES, BUILD_ID_NOTE, sizeof BUILD_ID_NOTE) ||
           (!mapping->deleted && (uint32_t)status.st_ino == (uint32_t)mapping->inode);
}

/* Takes over the descriptor, which may be -1, and returns it if it is of the mapped file. */
static int keep_if_mapped(int fd, enum route route, const struct process_view *view,
                          const struct mapping *mapping)
{
    if (fd < 0 || is_mapped_file(fd, route, view, mapping))
        return fd;
    close(fd);
    return -1;
}

int module_open_file(const struct process_view *view, const struct mapping *mapping)
{
    char path[96];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, view->tid,
             mapping->range.start, mapping->range.end);
    int fd = keep_if_mapped(files_open_regular(OUR_ROOT, path), BY_LINK, view, mapping);
    if (fd < 0)
        fd = keep_if_mapped(origin_open_file(view->origin, mapping->path), BY_PATH, view, mapping);
    snprintf(path, sizeof path, "/proc/%d/exe", view->tid);
    if (fd < 0)
        fd = keep_if_mapped(files_open_regular(OUR_ROOT, path), BY_LINK, view, mapping);
    if (fd < 0) /* a chroot's paths are shown from our root */
        fd = keep_if_mapped(files_open_regular(OUR_ROOT, mapping->path), BY_PATH, view, mapping);
    return fd;
}
