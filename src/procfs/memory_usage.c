#include "procfs/memory_usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cpu.h"
#include "procfs/procfs.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)

static int64_t resident_bytes(pid_t tid, struct range range)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    int64_t bytes = 0;
    uint64_t pages[1024];
    for (uint64_t at = range.start; at < range.end; at += COUNT_OF(pages) * CPU_PAGE_SIZE) {
        size_t wanted = min_u64(COUNT_OF(pages), (range.end - at) / CPU_PAGE_SIZE);
        ssize_t size =
            pread(fd, pages, wanted * sizeof *pages, (off_t)(at / CPU_PAGE_SIZE * sizeof *pages));
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *pages; i++)
            bytes += pages[i] & PAGE_PRESENT ? CPU_PAGE_SIZE : 0;
    }
    close(fd);
    return bytes;
}

static int64_t bytes_of(const char *status, const char *key)
{
    return 1024 * procfs_number(status, key, 0);
}

struct footprint footprint_read(pid_t tid, struct range ours)
{
    struct footprint footprint = {0};
    char *status = procfs_read(NULL, "/proc/%d/status", tid);
    if (status && procfs_field(status, "RssAnon")) {
        footprint = (struct footprint){
            .known = true,
            .anonymous = bytes_of(status, "RssAnon"),
            .file = bytes_of(status, "RssFile"),
            .shared = bytes_of(status, "RssShmem") - resident_bytes(tid, ours),
            .swap = bytes_of(status, "VmSwap"),
            .mapped = bytes_of(status, "VmData"),
            .threads = procfs_number(status, "Threads", 0),
        };
        footprint.shared = footprint.shared < 0 ? 0 : footprint.shared;
    }
    free(status);
    return footprint;
}

struct footprint footprint_change(struct footprint before, struct footprint after)
{
    return (struct footprint){
        .known = before.known && after.known,
        .anonymous = after.anonymous - before.anonymous,
        .file = after.file - before.file,
        .shared = after.shared - before.shared,
        .swap = after.swap - before.swap,
        .mapped = after.mapped - before.mapped,
        .threads = after.threads - before.threads,
    };
}

struct resident footprint_resident(pid_t tid)
{
    char *text = procfs_read(NULL, "/proc/%d/statm", tid), *rest = text;
    uint64_t pages[3] = {0}; /* mapped, resident, and of those not anonymous */
    for (size_t i = 0; text && i < COUNT_OF(pages); i++)
        pages[i] = strtoull(rest, &rest, 10);
    free(text);
    return (struct resident){pages[1] * CPU_PAGE_SIZE,
                             (pages[1] - min_u64(pages[2], pages[1])) * CPU_PAGE_SIZE};
}
