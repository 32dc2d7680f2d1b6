/* The internals of struct elf_file, private to symbols/. */
#pragma once

#include <gelf.h>
#include <pthread.h>

#include "base/range_index.h"
#include "base/vec.h"
#include "base/worker.h"
#include "symbols/elf/elf_file.h"
#include "symbols/elf/file_stamp.h"
#include "symbols/elf/memo.h"

#define BUILD_ID_MAX_BYTES 64

/* In lower-case hexadecimal, or "". */
struct build_id {
    char text[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_of(const void *bytes, size_t size);

/* The contents of an ELF file, and what its headers say. Only 64-bit files in our own byte order
 * are accepted, so their tables need no conversion. */
struct elf_image {
    int fd;               /* -1 for an image from memory, and while the file is closed */
    const uint8_t *bytes; /* NULL while the file is closed */

    /* The rest never changes, so any thread may read it. */
    size_t size;
    VEC(struct elf_segment) segments; /* file_size is clamped to the end of the file */
    struct range dynamic;             /* PT_DYNAMIC, or empty */
    struct range eh_frame_hdr;        /* PT_GNU_EH_FRAME, or empty */
    struct build_id build_id;
    uint64_t entry;
    bool is_go, has_dwarf, has_debug_frame;
    uint64_t symtab_size;     /* of .symtab with its strings; 0 if there is none */
    char *debug_link;         /* the file name in .gnu_debuglink, or NULL */
    GElf_Word debug_checksum; /* the CRC there */
    uint64_t fingerprint;     /* see file_fingerprint(); 0 for an image from memory */
};

struct unwind_tables {
    bool ready;
    const uint8_t *sorted; /* the search table in .eh_frame_hdr, or NULL */
    size_t sorted_count;
    struct range_index index; /* if `sorted` is NULL: from a pc to the address of its FDE */
};

/* .debug_frame, rewritten in the format of .eh_frame: see symbols/dwarf/debug_frame.c. */
#define REWRITTEN_FRAMES_AT (UINT64_C(1) << 60)
struct rewritten_frames {
    bool ready;
    VEC(uint8_t) bytes;
    struct range_index index; /* from a pc to the address of its FDE */
};

struct elf_file {
    struct elf_image image;
    struct file_stamp stamp;
    pthread_mutex_t lock; /* other threads read `fd`, `bytes` and `stamp` under it */
    atomic_bool has_warned_of_debug_file;

    /* For the thread that opened it alone: libelf writes to a handle even when it is only asked to
     * read. */
    Elf *elf; /* NULL while the file is closed, which libelf treats as an empty file */
    struct unwind_tables unwind;
    struct rewritten_frames rewritten;
    struct memo memo;
    struct job *reading, *download; /* of symbols/prefetch.c, or NULL */
    struct job *rewriting;          /* of symbols/dwarf/debug_frame.c, or NULL */
};

/* Maps a file for libelf, or returns NULL. */
Elf *elf_map(int fd);

/* These three give a file for the calling thread alone, or NULL. */

/* From the descriptor or the memory that `file` has, if it is open and has not been rewritten. */
struct elf_file *elf_file_duplicate(struct elf_file *file);

/* From a descriptor, which may be -1, if that has the contents of `file`. It takes `fd` over. */
struct elf_file *elf_file_open_same(struct elf_file *file, int fd);

/* From bytes that came from malloc(), which it takes over. */
struct elf_file *elf_file_adopt(void *bytes, size_t size);

/* As elf_file_bytes(). */
const uint8_t *elf_image_bytes(const struct elf_image *image, uint64_t address, size_t *available);
