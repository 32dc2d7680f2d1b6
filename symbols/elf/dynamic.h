/* The tags of PT_DYNAMIC. */
#pragma once

#include "symbols/elf/elf_image.h"

/* False, and `value` is unchanged, if the tag is absent. */
bool dynamic_find(const struct elf_image *image, int64_t wanted, uint64_t *value);
