#include "target/link_list.h"

#include <link.h>
#include <unistd.h>

#include "symbols/elf/linkage.h"
#include "target/image_headers.h"

/* A list that a stalled read sees change could otherwise be endless. */
#define MAX_OBJECTS 65536
#define MAX_DYNAMIC_TAGS 128

/* The public parts of struct r_debug and struct link_map, with addresses for pointers. */
struct debug {
    int version;
    uint64_t first, breakpoint;
    int state;
};

struct node {
    uint64_t bias, name, dynamic, next, previous;
};

/* How glibc's _rtld_global has begun since 2.4. That is private, so it is checked before use. */
struct first_namespace {
    uint64_t first;
    uint32_t count;
};

struct link_list_object {
    uint64_t node;
    struct range pages; /* of all its segments; empty if unknown */
    bool is_unloaded;
};

static uint64_t read_debug_tag(const struct process_view *view, uint64_t address, size_t size)
{
    Elf64_Dyn tags[MAX_DYNAMIC_TAGS];
    size_t count = min_u64(size / sizeof *tags, COUNT_OF(tags));
    if (view_read(view, address, tags, count * sizeof *tags) < 0)
        return 0;
    for (size_t i = 0; i < count && tags[i].d_tag != DT_NULL; i++) {
        if (tags[i].d_tag == DT_DEBUG)
            return tags[i].d_un.d_ptr;
    }
    return 0;
}

/* Returns 0 if the loader, which may be NULL, does not export it. */
static uint64_t find_export(const struct module *loader, const char *name)
{
    struct elf_export export;
    return loader && loader->elf && elf_file_find_export(loader->elf, name, &export)
               ? loader->bias + export.address
               : 0;
}

/* DT_DEBUG is preferred: musl has no _r_debug, and a program may have its own copy of that. */
static uint64_t find_debug(const struct address_space *space, const struct process_view *view)
{
    const struct module *program = address_space_executable(space);
    if (!program || !program->elf)
        return 0;
    if (program->is_loader)
        return find_export(program, "_r_debug");
    size_t count;
    const struct elf_segment *first = elf_file_segments(program->elf, &count);
    struct image_headers headers;
    if (!count ||
        image_headers_read(view, program->bias + first->address - first->offset, &headers) < 0)
        return 0;
    IMAGE_EACH_SEGMENT (segment, &headers) {
        if (segment->p_type == PT_DYNAMIC)
            return read_debug_tag(view, program->bias + segment->p_vaddr, segment->p_memsz);
    }
    return 0;
}

static uint64_t find_count(const struct address_space *space, const struct process_view *view,
                           const struct debug *debug, size_t count)
{
    uint64_t address =
        find_export(address_space_module_at(space, debug->breakpoint), "_rtld_global");
    struct first_namespace found;
    return address && view_read(view, address, &found, sizeof found) == 0 &&
                   found.first == debug->first && found.count == count
               ? address + offsetof(struct first_namespace, count)
               : 0;
}

/* Returns 0 if it is unknown. */
static size_t read_count(const struct link_list *list, const struct process_view *view)
{
    uint32_t count;
    return list->count && view_read(view, list->count, &count, sizeof count) == 0 ? count : 0;
}

/* The headers of an object are at its bias, unless it was linked for another address than 0. */
static struct range pages_of(const struct process_view *view, const struct node *node)
{
    struct image_headers headers;
    if (image_headers_read(view, node->bias, &headers) < 0)
        return (struct range){0};
    uint64_t size = 0;
    bool is_that_object = false;
    IMAGE_EACH_SEGMENT (segment, &headers) {
        if (segment->p_type == PT_LOAD)
            size = max_u64(size, segment->p_vaddr + segment->p_memsz);
        is_that_object |=
            segment->p_type == PT_DYNAMIC && node->bias + segment->p_vaddr == node->dynamic;
    }
    uint64_t end = align_up(node->bias + size, (uint64_t)getpagesize());
    return is_that_object && end > node->bias ? (struct range){node->bias, end} : (struct range){0};
}

/* Reads a node, and checks that it follows the first `count` objects of the copy. */
static bool read_node_after(const struct link_list *list, const struct process_view *view,
                            size_t count, uint64_t address, struct node *node)
{
    return view_read(view, address, node, sizeof *node) == 0 &&
           node->previous == (count ? list->objects.items[count - 1].node : 0);
}

static bool append_from(struct link_list *list, const struct process_view *view, uint64_t address)
{
    for (struct node node; address; address = node.next) {
        if (list->objects.count == MAX_OBJECTS ||
            !read_node_after(list, view, list->objects.count, address, &node))
            return false;
        VEC_PUSH(&list->objects,
                 (struct link_list_object){address, .pages = pages_of(view, &node)});
    }
    return true;
}

static bool list_loaded(const struct link_list *list, size_t first, range_list *loaded)
{
    for (size_t i = first; i < list->objects.count; i++) {
        if (!range_size(*VEC_PUSH(loaded, list->objects.items[i].pages)))
            return false;
    }
    return true;
}

/* The modules were current before the change that this report begins. From 2.35 on, glibc has
 * mapped one object by now. */
static bool copy_list(struct link_list *list, const struct address_space *space,
                      const struct process_view *view, const struct debug *debug,
                      range_list *loaded)
{
    if (!debug->first || !append_from(list, view, debug->first))
        return false;
    list->count = find_count(space, view, debug, list->objects.count);
    return debug->state == RT_DELETE || list_loaded(list, list->objects.count - 1, loaded);
}

/* New objects go to the end. glibc moves some afterwards, such as the library behind a DT_FILTER,
 * and then the old last object has a new predecessor, or the count is off. */
static bool append_loaded(struct link_list *list, const struct process_view *view,
                          range_list *loaded)
{
    size_t known = list->objects.count;
    struct node last;
    return read_node_after(list, view, known - 1, list->objects.items[known - 1].node, &last) &&
           append_from(list, view, last.next) &&
           (!list->count || read_count(list, view) == list->objects.count) &&
           list_loaded(list, known, loaded);
}

/* The node of an unloaded object is freed and may look as it did, so this looks for headers that
 * are gone. It starts from both ends, since programs mostly unload their newest or their oldest
 * library. Returns the lowest index that it has marked. */
static size_t mark_unloaded(struct link_list *list, const struct process_view *view, size_t missing)
{
    size_t count = list->objects.count, lowest = count;
    for (size_t turn = 0; missing && turn < count - 1; turn++) {
        size_t index = turn % 2 ? 1 + turn / 2 : count - 1 - turn / 2; /* 0 is the program */
        struct link_list_object *object = &list->objects.items[index];
        if (!range_size(object->pages) || image_starts_at(view, object->pages.start))
            continue;
        object->is_unloaded = true;
        lowest = min_u64(lowest, index);
        missing--;
    }
    return lowest;
}

/* The object after each gap confirms it. append_loaded() does so for a gap at the end. */
static bool remove_unloaded(struct link_list *list, const struct process_view *view,
                            range_list *unloaded)
{
    size_t left = read_count(list, view);
    if (!left || left > list->objects.count)
        return false;
    size_t kept = mark_unloaded(list, view, list->objects.count - left);
    bool follows_gap = false;
    for (size_t i = kept; i < list->objects.count; i++) {
        struct link_list_object object = list->objects.items[i];
        struct node node;
        if (object.is_unloaded)
            VEC_PUSH(unloaded, object.pages);
        else if (follows_gap && !read_node_after(list, view, kept, object.node, &node))
            return false;
        else
            list->objects.items[kept++] = object;
        follows_gap = object.is_unloaded;
    }
    list->objects.count = kept;
    return true;
}

static bool follow(struct link_list *list, const struct address_space *space,
                   struct link_list_changes *changes)
{
    struct process_view view = address_space_view(space);
    struct debug debug;
    if (!list->debug)
        list->debug = find_debug(space, &view);
    if (!list->debug || view_read(&view, list->debug, &debug, sizeof debug) < 0)
        return false;
    int before = list->state;
    list->state = debug.state;
    /* A report that leaves the state as it was is for another namespace, or from another loader. */
    if (debug.state == before)
        return false;
    if (!list->objects.count)
        return debug.state != RT_CONSISTENT &&
               copy_list(list, space, &view, &debug, &changes->loaded);
    if (debug.state == RT_DELETE)
        return true;
    return (before != RT_DELETE || remove_unloaded(list, &view, &changes->unloaded)) &&
           append_loaded(list, &view, &changes->loaded);
}

bool link_list_follow(struct link_list *list, const struct address_space *space,
                      struct link_list_changes *changes)
{
    if (follow(list, space, changes))
        return true;
    list->objects.count = 0;
    return false;
}

bool link_list_is_changing(const struct link_list *list)
{
    return list->state != RT_CONSISTENT;
}

void link_list_release(struct link_list *list)
{
    VEC_FREE(&list->objects);
    *list = (struct link_list){0};
}
