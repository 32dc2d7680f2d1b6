/* Memory is read through /proc/PID/mem, because process_vm_readv() would give the process its own
 * copy of every page that it shares with its parent. */
#include "target/process_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/page.h"
#include "cpu.h"
#include "procfs/process.h"
#include "procfs/status.h"

/* An inaccessible mapping of this size is a reservation, which an old kernel is slow to list. */
#define RESERVATION (UINT64_C(1) << 30)
#define VAST_MAPPING (UINT64_C(1) << 42)

struct process_reader {
    struct reader reader;
    pid_t pid;
    struct memory_handle handle;
    int pagemap;
    bool knows_swap, has_swap;
    struct page_sets recent; /* of the last read; kept for its memory */
};

static void read_status(struct process_reader *process)
{
    struct status status = status_read(process->reader.tid);
    process->knows_swap = true;
    process->has_swap = status.swap > 0;
    process->reader.counted_bytes =
        status.rss_anonymous + status.rss_file + status.rss_shared + status.swap;
}

static void read_resident(struct process_reader *process, struct range range, uint8_t *bytes)
{
    while (range.start < range.end) {
        ssize_t size = pread(process->handle.memory, bytes, range_size(range), (off_t)range.start);
        process->reader.is_gone |= size == 0;
        if (size <= 0) { /* it was unmapped meanwhile */
            size =
                (ssize_t)(min_u64(range.end, align_up(range.start + 1, page_size())) - range.start);
            memset(bytes, 0, (size_t)size);
        }
        range.start += (uint64_t)size;
        bytes += size;
    }
}

static void process_read(struct reader *reader, uint64_t address, void *bytes, size_t size)
{
    struct process_reader *process = (struct process_reader *)reader;
    struct page_sets *pages = &process->recent;
    struct range range = {address, address + size};
    if (!process->knows_swap)
        read_status(process);
    pages->resident.count = pages->anonymous.count = pages->swapped.count = pages->huge.count = 0;
    pagemap_add_pages(
        process->pagemap,
        (struct range){align_down(address, page_size()), align_up(range.end, page_size())},
        process->has_swap, pages);
    size_t done = 0;
    RANGE_EACH_PART (part, &pages->resident, range) {
        memset((uint8_t *)bytes + done, 0, part.start - address - done);
        read_resident(process, part, (uint8_t *)bytes + (part.start - address));
        done = part.end - address;
    }
    memset((uint8_t *)bytes + done, 0, size - done);
    char byte;
    if (!done) /* only a process that is gone gives an end of file, even where nothing is mapped */
        reader->is_gone |= pread(process->handle.memory, &byte, 1, INT64_MAX - 1) == 0;
}

static bool process_read_page(struct reader *reader, uint64_t address, void *bytes)
{
    const struct process_reader *process = (struct process_reader *)reader;
    return pread(process->handle.memory, bytes, CPU_SMALLEST_PAGE, (off_t)address) ==
           CPU_SMALLEST_PAGE;
}

/* Reading a device's memory can have effects. */
static bool is_device(const struct mapping *mapping)
{
    const char *path = mapping->path;
    if (strncmp(path, "/dev/", 5) == 0)
        return strcmp(path, "/dev/zero") != 0 && strncmp(path, "/dev/shm/", 9) != 0 &&
               strncmp(path, "/dev/hugepages/", 15) != 0;
    return strncmp(path, "/sys/", 5) == 0 || strncmp(path, "[v", 2) == 0 ||
           (strncmp(path, "anon_inode:", 11) == 0 && !strstr(path, "io_uring"));
}

static bool is_reservation(const struct reader *reader, const struct mapping *mapping)
{
    uint64_t size = range_size(mapping->range);
    return (!mapping->readable && !mapping->writable && size >= RESERVATION) ||
           (reader->skips_vast_mappings && size >= VAST_MAPPING);
}

/* Adjacent mappings are listed together. Whether to list a reservation depends on the kernel, which
 * the listing of the mappings before it reveals. */
static void list_pages(struct process_reader *process)
{
    struct reader *reader = &process->reader;
    struct range run = {0};
    VEC_EACH (mapping, &reader->maps.mappings) {
        bool may_skip = is_reservation(reader, mapping);
        if (mapping->range.start != run.end || may_skip) {
            pagemap_add_pages(process->pagemap, run, process->has_swap, &reader->pages);
            run = (struct range){mapping->range.start, mapping->range.start};
        }
        if (!is_device(mapping) && !(may_skip && reader->pages.lacks_huge_pages))
            run.end = mapping->range.end;
    }
    pagemap_add_pages(process->pagemap, run, process->has_swap, &reader->pages);
}

static void process_refresh(struct reader *reader)
{
    struct process_reader *process = (struct process_reader *)reader;
    page_sets_release(&reader->pages);
    if (maps_read(reader->tid, &reader->maps) < 0) {
        pid_t other = procfs_live_thread(process->pid);
        reader->tid = other ? other : reader->tid;
        if (maps_read(reader->tid, &reader->maps) < 0) {
            maps_release(&reader->maps);
            reader->is_gone = true;
        }
    }
    read_status(process);
    list_pages(process);
    reader->is_gone |= !reader->pages.resident.count && !reader->pages.swapped.count;
}

static void process_destroy(struct reader *reader)
{
    struct process_reader *process = (struct process_reader *)reader;
    memory_handle_close(&process->handle);
    close(process->pagemap);
    page_sets_release(&process->recent);
    free(process);
}

int process_reader_open(pid_t pid, pid_t tid, struct reader **reader)
{
    static const struct reader_ops OPS = {process_read, process_read_page, process_refresh,
                                          process_destroy};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    struct process_reader process = {{&OPS, tid, .page_size = page_size()},
                                     pid,
                                     .handle = {open(path, O_RDONLY | O_CLOEXEC), -1}};
    process.pagemap = process.handle.memory < 0 ? -1 : pagemap_open(tid);
    if (process.pagemap < 0) {
        int error = errno == ENOENT ? ESRCH : errno;
        memory_handle_close(&process.handle);
        return -error;
    }
    *reader = xcopy(&process, sizeof process);
    return 0;
}

const struct memory_handle *process_reader_handle(const struct reader *reader)
{
    return &((const struct process_reader *)reader)->handle;
}
