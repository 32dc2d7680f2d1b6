#include "inspect/module_images.h"

static struct range range_of(const struct module *module)
{
    size_t count;
    const struct elf_segment *segments = elf_file_segments(module->elf, &count);
    struct range range = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        range.start = min_u64(range.start, module->bias + segments[i].address);
        range.end =
            max_u64(range.end, module->bias + segments[i].address + segments[i].memory_size);
    }
    return range;
}

static int compare_images(const void *a, const void *b)
{
    return compare_u64(((const struct module_image *)a)->range.start,
                       ((const struct module_image *)b)->range.start);
}

void module_images_init(struct module_images *images, const module_list *modules)
{
    *images = (struct module_images){0};
    VEC_EACH (module, modules) {
        if ((*module)->elf && !(*module)->is_jit)
            VEC_PUSH(&images->list, {*module, .range = range_of(*module)});
    }
    if (images->list.count)
        qsort(images->list.items, images->list.count, sizeof(struct module_image), compare_images);
}

static void close_image(struct module_image *image)
{
    if (!image->is_open)
        return;
    variables_destroy(image->variables);
    names_close(&image->names);
    image->is_open = false;
}

void module_images_release(struct module_images *images)
{
    VEC_EACH (image, &images->list)
        close_image(image);
    VEC_FREE(&images->list);
}

static int compare_with_image(const void *address, const void *image)
{
    struct range range = ((const struct module_image *)image)->range;
    uint64_t wanted = *(const uint64_t *)address;
    return range_has(range, wanted) ? 0 : compare_u64(wanted, range.start);
}

struct module_image *module_images_find(const struct module_images *images, uint64_t address)
{
    if (!images->list.count)
        return NULL;
    return bsearch(&address, images->list.items, images->list.count, sizeof(struct module_image),
                   compare_with_image);
}

struct variables *module_images_variables(struct module_images *images, struct module_image *image,
                                          enum name_sources sources)
{
    if (image->is_open && image->sources >= sources)
        return image->variables;
    close_image(image);
    names_open(&image->names, image->module, module_reopen(image->module), sources,
               &images->allowance);
    image->variables = variables_create(&image->names);
    image->sources = sources;
    image->is_open = true;
    return image->variables;
}

const uint8_t *module_images_bytes(struct module_images *images, uint64_t address,
                                   size_t *available)
{
    struct module_image *image = module_images_find(images, address);
    if (!image)
        return NULL;
    module_images_variables(images, image, USE_SYMBOL_TABLES);
    return image->names.own
               ? elf_file_bytes(image->names.own, address - image->module->bias, available)
               : NULL;
}

uint64_t module_images_word(struct module_images *images, struct reader *reader, uint64_t address)
{
    uint64_t word;
    size_t available;
    if (!module_images_find(images, address))
        return 0;
    if (reader_peek(reader, address, &word, sizeof word))
        return word;
    const uint8_t *bytes = module_images_bytes(images, address, &available);
    if (bytes && available >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}
