/* The internals of struct elf_file, private to symbols/. */
#pragma once

#include <gelf.h>

#include "base/range_index.h"
#include "base/vec.h"
#include "symbols/elf/elf_file.h"

#define BUILD_ID_MAX_BYTES 64

/* In lower-case hexadecimal, or "". */
struct build_id {
    char text[2 * BUILD_ID_MAX_BYTES + 1];
};

struct build_id build_id_of(const void *bytes, size_t size);

/* The part of an elf_file that is immutable once it is open, so any thread may read it. Only 64-bit
 * files in our own byte order are accepted, so their tables need no conversion. */
struct elf_image {
    int fd; /* -1 for an image from memory */
    const uint8_t *bytes;
    size_t size;
    VEC(struct elf_segment) segments; /* file_size is clamped to the end of the file */
    struct range dynamic;             /* PT_DYNAMIC, or empty */
    struct range eh_frame_hdr;        /* PT_GNU_EH_FRAME, or empty */
    struct build_id build_id;
    uint64_t entry;
    bool is_go;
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

/* libelf writes to a handle even when it is only asked to read, so each thread needs its own. */
struct elf_handle {
    Elf *elf;
    void *copy; /* the handle's own copy of an in-memory image, or NULL */
};

struct elf_file {
    struct elf_image image;

    /* For the tracing thread alone. */
    struct elf_handle handle;
    struct unwind_tables unwind;
    struct rewritten_frames rewritten;
};

/* Opens another libelf handle on the image. Its `elf` is NULL on failure, which libelf treats as an
 * empty file. */
struct elf_handle elf_handle_open(const struct elf_image *image);
void elf_handle_close(struct elf_handle *handle);

/* As elf_file_bytes(). */
const uint8_t *elf_image_bytes(const struct elf_image *image, uint64_t address, size_t *available);
