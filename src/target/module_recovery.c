#include "target/module_recovery.h"

#include <errno.h>

#include "target/image_headers.h"

#define MAX_BYTES (UINT64_C(512) << 20)

struct layout {
    struct image_headers headers;
    uint64_t bias, size;
};

static int read_layout(const struct process_view *view, uint64_t start, struct layout *layout)
{
    int result = image_headers_read(view, start, &layout->headers);
    if (result < 0)
        return result;
    IMAGE_EACH_SEGMENT (segment, &layout->headers) {
        if (segment->p_type != PT_LOAD && segment->p_type != PT_DYNAMIC)
            continue;
        if (segment->p_offset > MAX_BYTES || segment->p_filesz > MAX_BYTES - segment->p_offset)
            return -EFBIG;
        if (!layout->size)
            layout->bias = start - (segment->p_vaddr - segment->p_offset);
        layout->size = max_u64(layout->size, segment->p_offset + segment->p_filesz);
    }
    return layout->size >= sizeof layout->headers.file ? 0 : -ENOEXEC;
}

/* glibc's loader adds the load bias to the addresses in the dynamic section. This undoes that. */
static void unrelocate(uint8_t *entries, size_t size, uint64_t bias)
{
    for (Elf64_Dyn entry; size >= sizeof entry; size -= sizeof entry, entries += sizeof entry) {
        memcpy(&entry, entries, sizeof entry);
        if (entry.d_un.d_ptr >= bias)
            entry.d_un.d_ptr -= bias;
        memcpy(entries, &entry, sizeof entry);
    }
}

/* A segment that we cannot read must not pass for one with no symbols. The program may have
 * unmapped some of its data, though. */
static int read_segments(const struct process_view *view, const struct layout *layout,
                         uint8_t *bytes)
{
    IMAGE_EACH_SEGMENT (segment, &layout->headers) {
        int result = segment->p_type != PT_LOAD || segment->p_filesz == 0
                         ? 0
                         : view_read(view, layout->bias + segment->p_vaddr,
                                     bytes + segment->p_offset, segment->p_filesz);
        if (result < 0 && (result != -EFAULT || !(segment->p_flags & PF_W)))
            return result;
    }
    return 0;
}

static int fail_to_recover(struct failure *why, int result)
{
    return fail(
        why, -result,
        "it was deleted or replaced or may not be read, and cannot be rebuilt from memory: %s",
        strerror(-result));
}

int module_recover(const struct process_view *view, const struct mapping *mapping,
                   struct elf_file **file, struct failure *why)
{
    const struct mapping *head = maps_head_of(view->maps, mapping);
    if (head->inode != mapping->inode || head->offset != 0)
        return fail_to_recover(why, -ENOEXEC); /* a loader always maps the file's start */
    struct layout layout = {0};
    int result = read_layout(view, head->range.start, &layout);
    if (result < 0)
        return fail_to_recover(why, result);
    uint8_t *bytes = xzalloc(layout.size, 1);
    result = read_segments(view, &layout, bytes);
    IMAGE_EACH_SEGMENT (segment, &layout.headers) {
        if (segment->p_type == PT_DYNAMIC)
            unrelocate(bytes + segment->p_offset, segment->p_filesz, layout.bias);
    }
    Elf64_Ehdr *header = &layout.headers.file;
    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    memcpy(bytes, header, sizeof *header);
    result = result < 0 ? fail_to_recover(why, result)
                        : elf_file_from_memory(bytes, layout.size, file, why);
    free(bytes);
    return result;
}
