/* The headers of an ELF image, as they are in the memory of its process. */
#pragma once

#include <elf.h>

#include "target/process_view.h"

#define IMAGE_MAX_SEGMENTS 64

struct image_headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[IMAGE_MAX_SEGMENTS];
};

/* Fails with -ENOEXEC if no 64-bit ELF image starts at the address. */
MUST_CHECK int image_headers_read(const struct process_view *view, uint64_t start,
                                  struct image_headers *headers);

/* Whether the address holds the first bytes of an ELF header. */
bool image_starts_at(const struct process_view *view, uint64_t address);

/* Runs with `segment` pointing to each program header. */
#define IMAGE_EACH_SEGMENT(segment, headers)                                                       \
    for (const Elf64_Phdr *segment = (headers)->segments;                                          \
         segment < (headers)->segments + (headers)->file.e_phnum; segment++)
