/* Reads all the memory of a process or of a core file. It writes nothing, and reads only pages that
 * are in RAM, so a process neither grows nor loses the pages that it shares with its parent. */
#pragma once

#include "procfs/maps.h"
#include "procfs/pagemap.h"

struct reader;

struct reader_ops {
    /* As reader_read(). */
    void (*read)(struct reader *reader, uint64_t address, void *bytes, size_t size);
    /* Reads CPU_SMALLEST_PAGE bytes of a page that is among the resident ones. */
    bool (*read_page)(struct reader *reader, uint64_t address, void *bytes);
    /* Replaces `maps`, `pages` and `counted_bytes`. NULL for a core file. */
    void (*refresh)(struct reader *reader);
    void (*destroy)(struct reader *reader);
};

/* process_reader.h and core_file.h make one. Its users only read these fields, but for one. */
struct reader {
    const struct reader_ops *ops;
    pid_t tid;          /* a live thread; 0 for a core file */
    uint64_t page_size; /* of the kernel that the process runs on, or ran on */
    struct maps maps;
    /* Of a core file, the pages that it holds count as resident, and those that were cut off its
     * end as swapped. */
    struct page_sets pages;
    uint64_t counted_bytes; /* a process's RSS and swap, by the kernel's counters */
    bool is_gone;           /* the process has ended, or has called exec */
    bool is_damaged;        /* some headers of a core file make no sense, so memory is missing */
    /* A user may set this. An old kernel then lists no pages of a mapping of 4 TiB or more. */
    bool skips_vast_mappings;
    struct page_cache *cache;
};

/* `reader` may be NULL. */
void reader_destroy(struct reader *reader);

/* Reads a process's mappings and resident pages again. */
void reader_refresh(struct reader *reader);

/* What is not in RAM reads as zeros. */
void reader_read(struct reader *reader, uint64_t address, void *bytes, size_t size);

/* The same through a cache of pages, for small reads at scattered addresses. Returns false if some
 * of the bytes were not resident at the last refresh. */
bool reader_peek(struct reader *reader, uint64_t address, void *bytes, size_t size);

/* One word through that cache, or 0. */
uint64_t reader_word(struct reader *reader, uint64_t address);

/* Makes the next reader_peek() of any page read it again. */
void reader_forget(struct reader *reader);

/* A buffer for reading memory in order of address. Set `reader`, and leave the rest zero. */
struct window {
    struct reader *reader;
    struct range held;
    uint8_t *bytes;
};

#define WINDOW_SIZE ((size_t)256 << 10)

const void *window_fill(struct window *window, uint64_t address, size_t size, uint64_t end);

/* The `size` bytes at the address, which last until the next call; `size` is at most WINDOW_SIZE.
 * If it has to read them, it reads ahead as far as `end`. */
static inline const void *window_at(struct window *window, uint64_t address, size_t size,
                                    uint64_t end)
{
    if (address >= window->held.start && address + size <= window->held.end)
        return window->bytes + (address - window->held.start);
    return window_fill(window, address, size, end);
}

/* Makes the next window_at() read again. */
static inline void window_forget(struct window *window)
{
    window->held = (struct range){0};
}

void window_release(struct window *window);
