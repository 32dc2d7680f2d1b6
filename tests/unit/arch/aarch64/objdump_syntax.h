/* How objdump lists aarch64 code. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/common.h"

#define OBJDUMP_MACHINE "-m aarch64"

/* Cuts a pc-relative operand out of the text. False if there is none. It is the last operand, and
 * the only kind of number that has no `#`. */
static inline bool objdump_take_target(char *text, uint64_t *target)
{
    text[strcspn(text, "/")] = '\0';
    char *number = strstr(text, " 0x") ?: strstr(text, "\t0x");
    if (text[0] == '.' || !number)
        return false;
    *target = strtoull(number, NULL, 16);
    number[1] = '\0';
    return true;
}

/* Whether the mnemonic is one of some words. A word that ends in `*` stands for all that start so.
 */
static inline bool objdump_is(const char *text, const char *words)
{
    size_t length = strcspn(text, "\t ");
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t size = strcspn(word, " ");
        bool is_prefix = word[size - 1] == '*';
        if ((is_prefix || size == length) && strncmp(text, word, size - is_prefix) == 0)
            return true;
        word += size;
    }
    return false;
}

#define OBJDUMP_CALLS "bl blr*"
#define OBJDUMP_JUMPS "b br braa* brab* b.al b.nv bc.al bc.nv"
#define OBJDUMP_RETURNS "ret*"
#define OBJDUMP_CONDITIONAL_JUMPS "b.* bc.* cbz cbnz tbz tbnz"
