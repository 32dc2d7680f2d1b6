#include "procfs/memory_usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/file.h"
#include "procfs/status.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)

static int64_t resident_bytes(pid_t tid, struct range range)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/pagemap", tid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    int64_t bytes = 0;
    uint64_t pages[1024], page_size = (uint64_t)getpagesize();
    for (uint64_t at = range.start; at < range.end; at += COUNT_OF(pages) * page_size) {
        size_t wanted = min_u64(COUNT_OF(pages), (range.end - at) / page_size);
        ssize_t size =
            pread(fd, pages, wanted * sizeof *pages, (off_t)(at / page_size * sizeof *pages));
        for (ssize_t i = 0; i < size / (ssize_t)sizeof *pages; i++)
            bytes += pages[i] & PAGE_PRESENT ? (int64_t)page_size : 0;
    }
    close(fd);
    return bytes;
}

struct memory_usage memory_usage_read(pid_t tid, struct range ours)
{
    struct status status = status_read(tid);
    if (!status.has_memory)
        return (struct memory_usage){0};
    int64_t shared = (int64_t)status.rss_shared - resident_bytes(tid, ours);
    return (struct memory_usage){
        .known = true,
        .anonymous = (int64_t)status.rss_anonymous,
        .file = (int64_t)status.rss_file,
        .shared = shared < 0 ? 0 : shared,
        .swap = (int64_t)status.swap,
        .mapped = (int64_t)status.data,
        .threads = (int64_t)status.threads,
    };
}

struct rss memory_usage_rss(pid_t tid)
{
    char *text = procfs_read(NULL, "/proc/%d/statm", tid);
    const char *rest = text;
    uint64_t page_size = (uint64_t)getpagesize();
    uint64_t pages[3] = {0}; /* mapped, resident, and of those not anonymous */
    for (size_t i = 0; i < COUNT_OF(pages); i++)
        number_take(&rest, 10, &pages[i]);
    free(text);
    return (struct rss){pages[1] * page_size, (pages[1] - min_u64(pages[2], pages[1])) * page_size};
}
