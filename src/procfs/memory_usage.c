#include "procfs/memory_usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "procfs/cgroup.h"
#include "procfs/file.h"
#include "procfs/pagemap.h"

static int64_t resident_bytes(pid_t tid, struct range range)
{
    struct page_sets pages = {0};
    int fd = pagemap_open(tid);
    if (fd < 0)
        return 0;
    pagemap_add_pages(fd, (struct range){range.start, align_down(range.end, getpagesize())}, false,
                      &pages);
    close(fd);
    uint64_t bytes = range_list_overlap(&pages.resident, range);
    page_sets_release(&pages);
    return (int64_t)bytes;
}

struct memory_usage memory_usage_read(pid_t tid, struct status status, struct range ours)
{
    if (!status.has_memory)
        return (struct memory_usage){0};
    int64_t our_bytes = resident_bytes(tid, ours), shared = (int64_t)status.rss_shared - our_bytes;
    return (struct memory_usage){
        .known = true,
        .anonymous = (int64_t)status.rss_anonymous,
        .file = (int64_t)status.rss_file,
        .shared = shared < 0 ? 0 : shared,
        .swap = (int64_t)status.swap,
        .mapped = (int64_t)status.data,
        .threads = (int64_t)status.threads,
        .ours = our_bytes,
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

static uint64_t available_on_machine(void)
{
    static const char KEY[] = "MemAvailable:";
    char *text = procfs_read(NULL, "/proc/meminfo");
    const char *line = text ? strstr(text, KEY) : NULL;
    uint64_t bytes = line ? number_at(line + strlen(KEY), 10) << 10 : UINT64_MAX;
    free(text);
    return bytes;
}

static void narrow_to_cgroup(struct memory_room *room, pid_t pid)
{
    char *membership = procfs_read(NULL, "/proc/%d/cgroup", pid);
    if (!membership)
        return;
    struct cgroup *cgroup = cgroup_open("/proc", pid, membership);
    if (cgroup_limit(cgroup) && (pid == getpid() || cgroup_is_foreign(cgroup))) {
        room->free = min_u64(room->free, cgroup_room(cgroup));
        room->limit = min_u64(room->limit, cgroup_limit(cgroup));
    }
    room->dies_together |= pid == getpid() && cgroup_dies_together(cgroup);
    cgroup_destroy(cgroup);
    free(membership);
}

struct memory_room memory_room_read(pid_t target)
{
    struct memory_room room = {available_on_machine(), .limit = UINT64_MAX};
    narrow_to_cgroup(&room, getpid());
    if (target)
        narrow_to_cgroup(&room, target);
    return room;
}

uint64_t memory_room_spare(struct memory_room room)
{
    return room.limit == UINT64_MAX ? room.free / 2 : min_u64(room.free / 4, room.limit / 16);
}

int memory_set_oom_score(int score)
{
    char *text = procfs_read(NULL, "/proc/self/oom_score_adj");
    bool negative = text && text[0] == '-';
    int before = (int)number_at(negative ? text + 1 : text, 10);
    free(text);
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "%d", score);
        close(fd);
    }
    return negative ? -before : before;
}
