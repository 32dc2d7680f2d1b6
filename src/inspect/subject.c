#include "inspect/subject.h"

/* A mapping with more than this in RAM is a file of data, or a bss that has merged with a heap. */
#define MOST_MODULE_DATA (UINT64_C(64) << 20)

static bool is_private_data(const struct mapping *mapping)
{
    return mapping->writable && !mapping->shared;
}

static struct range cut_to_size(const struct reader *reader, struct range range)
{
    uint64_t left = MOST_MODULE_DATA;
    RANGE_EACH_PART (part, &reader->pages.anonymous, range) {
        if (range_size(part) >= left)
            return (struct range){range.start, part.start + left};
        left -= range_size(part);
    }
    return range;
}

static void find_module_data(const struct reader *reader, range_list *data)
{
    const struct mapping *before = NULL;
    data->count = 0;
    VEC_EACH (mapping, &reader->maps.mappings) {
        bool is_bss = before && before->inode && is_private_data(before) &&
                      before->range.end == mapping->range.start && !mapping->path[0];
        if (is_private_data(mapping) && (mapping->inode || is_bss))
            range_list_add(data, cut_to_size(reader, mapping->range));
        before = mapping;
    }
    range_list_sort(data);
}

void subject_refresh(struct subject *subject, const thread_state_list *states)
{
    reader_refresh(subject->reader);
    if (subject->reader->tid)
        subject->status = status_read(subject->reader->tid);
    find_module_data(subject->reader, &subject->module_data);
    thread_blocks_find(subject->reader, &subject->module_data, states, &subject->threads);
}

void subject_release(struct subject *subject)
{
    VEC_FREE(&subject->module_data);
    VEC_FREE(&subject->threads);
}
