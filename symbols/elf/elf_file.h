/* An ELF file, as the tracing loop needs it: segments, bytes, symbols and unwind tables.
 *
 * Addresses are the file's own virtual addresses, before the load bias. The file is untrusted:
 * a damaged part reads as absent. Opening is cheap; tables are built on first use. */
#pragma once

#include "base/failure.h"
#include "symbols/elf/file_stamp.h"

struct elf_file;

/* Takes ownership of the descriptor, even on failure. */
MUST_CHECK int elf_file_open(int fd, struct elf_file **file, struct failure *why);

/* For an image that has no file, such as the vDSO. The bytes are copied. */
MUST_CHECK int elf_file_from_memory(const void *bytes, size_t size, struct elf_file **file,
                                    struct failure *why);

void elf_file_destroy(struct elf_file *file);

/* Closes and unmaps the file. What its headers said is kept, and all else reads as absent. An image
 * from memory stays as it is. */
void elf_file_close(struct elf_file *file);

/* Opens a closed file again, if `fd` has the same contents. Only then does it take `fd` over. The
 * stamp and the fingerprint are those of `fd`. */
bool elf_file_resume(struct elf_file *file, int fd, struct file_stamp stamp, uint64_t fingerprint);

/* Whether the file is open, and has not been rewritten or truncated since then. */
bool elf_file_is_intact(const struct elf_file *file);

/* Lower-case hexadecimal, or "". */
const char *elf_file_build_id(const struct elf_file *file);

uint64_t elf_file_entry(const struct elf_file *file);
bool elf_file_is_go(const struct elf_file *file);

/* The section .text, or an empty range. */
struct range elf_file_text(const struct elf_file *file);

struct elf_segment {
    uint64_t address, memory_size;
    uint64_t offset, file_size;
    bool executable, writable;
};

/* The PT_LOAD segments, in the file's order. */
const struct elf_segment *elf_file_segments(const struct elf_file *file, size_t *count);

/* The file's bytes at a virtual address, or NULL. `available` gets the number of contiguous bytes
 * there. Nothing is copied, so this is cheap. */
const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available);

/* Copies bytes by their offset in the file, with zeros past its end, as a mapping shows them. */
void elf_file_copy(const struct elf_file *file, uint64_t offset, void *bytes, size_t size);

struct elf_symbol {
    uint64_t address, size; /* the size may be 0 */
    bool found;
};

/* Finds defined functions (not IFUNCs) by name, in one pass over .dynsym and .symtab. A global or
 * weak symbol wins over a local one, and the default version over others. */
void elf_file_find_functions(struct elf_file *file, const char *const *names, size_t count,
                             struct elf_symbol *symbols);

/* The unwind information of one function: an FDE in the format of .eh_frame. */
struct elf_fde {
    struct range code;
    uint64_t address;          /* of the FDE itself; elf_file_bytes() reads it and its CIE */
    struct range instructions; /* its call frame instructions, as addresses of the same kind */
};

/* Finds the FDE that covers an address, by .eh_frame_hdr or else by an index of .eh_frame. */
bool elf_file_find_fde(struct elf_file *file, uint64_t address, struct elf_fde *fde);
