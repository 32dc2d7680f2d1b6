/* The inside of an elf_file, for the rest of this library. */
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

/* The part that is fixed once the file is open, which any thread may read. Only 64-bit files in
 * our own byte order get this far, so their tables need no conversion. */
struct elf_image {
    int fd; /* -1 for an image from memory */
    const uint8_t *bytes;
    size_t size;
    VEC(struct elf_segment) segments; /* cut to the bytes that the file has */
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
    struct range_index index; /* in its place: from code to the address of an FDE */
};

/* See debug_frame.c. */
#define REWRITTEN_FRAMES_AT (UINT64_C(1) << 60)
struct rewritten_frames {
    bool ready;
    VEC(uint8_t) bytes;
    struct range_index index; /* from code to the address of an FDE */
};

/* libelf writes to a handle even when it is only asked to read, so each thread needs its own. */
struct elf_handle {
    Elf *elf;
    void *copy; /* of an image from memory */
};

struct elf_file {
    struct elf_image image;

    /* For the tracing thread alone. */
    struct elf_handle handle;
    struct unwind_tables unwind;
    struct rewritten_frames rewritten;
};

/* A new handle on the same bytes. Its `elf` is NULL on failure, which libelf takes as an empty
 * file. */
struct elf_handle elf_handle_open(const struct elf_image *image);
void elf_handle_close(struct elf_handle *handle);

/* As elf_file_bytes(). */
const uint8_t *elf_image_bytes(const struct elf_image *image, uint64_t address, size_t *available);
