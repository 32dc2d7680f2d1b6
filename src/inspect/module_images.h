/* The modules of the process under inspection, by address. Their files are opened when needed. */
#pragma once

#include "symbols/variables.h"
#include "target/module_store.h"
#include "target/reader.h"

struct module_image {
    const struct module *module;
    struct range range; /* of all its segments, in the process */
    bool is_open;
    enum name_sources sources;
    struct names names;
    struct variables *variables;
};

struct module_images {
    VEC(struct module_image) list; /* in order of address */
    struct dwarf_allowance allowance;
};

void module_images_init(struct module_images *images, const module_list *modules);
void module_images_release(struct module_images *images);

/* The module that has the address in one of its segments, or NULL. */
struct module_image *module_images_find(const struct module_images *images, uint64_t address);

/* The variables that these sources name, or better ones if those are open already. They last until
 * the next call for this image. */
struct variables *module_images_variables(struct module_images *images, struct module_image *image,
                                          enum name_sources sources);

/* The bytes of a module's file at an address of the process, or NULL. */
const uint8_t *module_images_bytes(struct module_images *images, uint64_t address,
                                   size_t *available);

/* A word of a module: from memory, or from the file where the process has not changed it. */
uint64_t module_images_word(struct module_images *images, struct reader *reader, uint64_t address);
