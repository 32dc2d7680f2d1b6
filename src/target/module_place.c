#include "target/module_place.h"

#include <errno.h>

#include "base/page.h"
#include "target/image_headers.h"

/* Moved code is compared with the file over so many bytes. A few may differ: they may be patches,
 * ours or the program's. */
#define COMPARED_BYTES 4096
#define MAX_DIFFERING_SHARE 16

static bool is_private_code(const struct mapping *mapping)
{
    return mapping->executable && !mapping->shared;
}

/* Memory from hugetlbfs or a memfd shows as a deleted file. */
static bool may_be_copy(const struct mapping *mapping)
{
    return is_private_code(mapping) && (mapping->inode == 0 || mapping->deleted);
}

/* The nearest mapping in a direction that cannot be a piece of moved code, if it is of a file. */
static const struct mapping *neighbour(const struct maps *maps, const struct mapping *code,
                                       int step)
{
    for (size_t i = (size_t)(code - maps->mappings.items + step); i < maps->mappings.count;
         i += (size_t)step) {
        const struct mapping *mapping = &maps->mappings.items[i];
        if (!may_be_copy(mapping))
            return mapping->inode && !mapping->shared ? mapping : NULL;
    }
    return NULL;
}

/* The next mapping of a file after anonymous code, if that file's earlier segments are missing. */
static const struct mapping *headless_file_after(const struct maps *maps,
                                                 const struct mapping *code)
{
    const struct mapping *first = maps->mappings.items, *end = first + maps->mappings.count;
    const struct mapping *after = code, *before = code;
    while (after < end && !after->inode)
        after++;
    if (after == end || after->shared || after->executable || !after->offset)
        return NULL;
    while (before > first && !before->inode)
        before--;
    return before->inode != after->inode ? after : NULL;
}

/* Moved code lies between two mappings of its file. If it is the file's first segment, it starts
 * with the ELF header instead. If the read-only segments were moved too, only data follows it. */
const struct mapping *module_place_find_file(const struct process_view *view,
                                             const struct mapping *code)
{
    if (!is_private_code(code))
        return NULL;
    if (!may_be_copy(code) || strcmp(code->path, "[vdso]") == 0)
        return code;
    const struct mapping *after = neighbour(view->maps, code, 1);
    if (after && after->inode != code->inode) {
        const struct mapping *before = neighbour(view->maps, code, -1);
        if (before && before->inode == after->inode)
            return after;
        if (!code->inode && image_starts_at(view, code->range.start))
            return after;
    }
    return code->inode ? code : headless_file_after(view->maps, code);
}

/* Whether `head` starts an ELF image that has an executable segment at the address. */
static bool heads_code_at(const struct process_view *view, const struct mapping *head,
                          uint64_t address)
{
    struct image_headers headers;
    if (image_headers_read(view, head->range.start, &headers) < 0)
        return false;
    uint64_t bias = headers.file.e_type == ET_DYN ? head->range.start : 0;
    IMAGE_EACH_SEGMENT (segment, &headers) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            align_down(bias + segment->p_vaddr, page_size()) == address)
            return true;
    }
    return false;
}

bool module_place_is_elf_code(const struct process_view *view, const struct mapping *code)
{
    const struct mapping *before = code > view->maps->mappings.items ? code - 1 : NULL;
    return (code->shared && heads_code_at(view, code, code->range.start)) ||
           (before && before->readable && !before->writable && !before->executable &&
            heads_code_at(view, before, code->range.start));
}

static bool maps_part_of(const struct mapping *mapping, const struct elf_segment *segment)
{
    return range_has((struct range){align_down(segment->offset, page_size()),
                                    segment->offset + segment->file_size},
                     mapping->offset);
}

static uint64_t bias_of(const struct mapping *mapping, const struct elf_segment *segment)
{
    return mapping->range.start - (segment->address - segment->offset + mapping->offset);
}

static struct range pages_of(const struct elf_segment *segment, uint64_t bias)
{
    return (struct range){align_down(bias + segment->address, page_size()),
                          align_up(bias + segment->address + segment->file_size, page_size())};
}

static bool is_copy_of(const struct process_view *view, const struct mapping *code,
                       const struct module *module, const struct elf_segment *segment)
{
    uint64_t start = max_u64(code->range.start, module->bias + segment->address);
    uint64_t end = min_u64(code->range.end, module->bias + segment->address + segment->file_size);
    size_t available, differing = 0;
    const uint8_t *in_file = elf_file_bytes(module->elf, start - module->bias, &available);
    if (start >= end || !in_file)
        return false;
    uint8_t in_memory[COMPARED_BYTES];
    size_t size = min_u64(min_u64(end - start, available), sizeof in_memory);
    if (view_read(view, start, in_memory, size) < 0)
        return false;
    for (size_t i = 0; i < size; i++)
        differing += in_memory[i] != in_file[i];
    return differing <= size / MAX_DIFFERING_SHARE;
}

static bool is_piece_of(const struct process_view *view, const struct mapping *code,
                        const struct mapping *of_file, const struct module *module,
                        const struct elf_segment *segment)
{
    if (!is_private_code(code))
        return false;
    if (code->inode == of_file->inode)
        return maps_part_of(code, segment) && bias_of(code, segment) == module->bias;
    return may_be_copy(code) && is_copy_of(view, code, module, segment);
}

/* A segment may be in several mappings, after a move or an mprotect() of some of its pages. */
static void set_code(struct module *module, const struct process_view *view,
                     const struct mapping *code, const struct mapping *of_file,
                     const struct elf_segment *segment)
{
    struct range pages = pages_of(segment, module->bias);
    const struct mapping *first = code, *last = code, *next;
    while (first->range.start > pages.start &&
           (next = maps_find(view->maps, first->range.start - 1)) &&
           is_piece_of(view, next, of_file, module, segment))
        first = next;
    while (last->range.end < pages.end && (next = maps_find(view->maps, last->range.end)) &&
           is_piece_of(view, next, of_file, module, segment))
        last = next;
    module->code.start = max_u64(first->range.start, pages.start);
    module->code.end =
        last->inode == of_file->inode ? last->range.end : min_u64(last->range.end, pages.end);
    module->file_offset = module->code.start - module->bias - segment->address + segment->offset;
}

int module_place(struct module *module, const struct process_view *view, const struct mapping *code,
                 const struct mapping *of_file, struct failure *why)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(module->elf, &count);
    /* Segments can share a page of the file, so `of_file` alone does not settle the bias. */
    for (const struct elf_segment *known = segments; known < segments + count; known++) {
        if (!maps_part_of(of_file, known))
            continue;
        module->bias = bias_of(of_file, known);
        for (const struct elf_segment *text = segments; text < segments + count; text++) {
            if (text->executable && is_piece_of(view, code, of_file, module, text)) {
                set_code(module, view, code, of_file, text);
                return 0;
            }
        }
    }
    module->bias = 0;
    return fail(why, ENOEXEC, "the mapping is none of its executable segments");
}
