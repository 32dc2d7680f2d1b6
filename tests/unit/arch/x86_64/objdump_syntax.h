/* How objdump lists x86-64 code. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/common.h"

#define OBJDUMP_MACHINE "-m i386:x86-64 -M intel"

/* Cuts a pc-relative operand out of the text. False if there is none. */
static inline bool objdump_take_target(char *text, uint64_t *target)
{
    char *rip = strstr(text, "[rip"), *comment = strchr(text, '#');
    char *number = strstr(text, " 0x");
    bool jumps = text[0] == 'j' || strncmp(text, "bnd j", 5) == 0;
    if (rip && comment) {
        *target = strtoull(comment + 1, NULL, 16);
        *comment = '\0';
        const char *rest = rip + strcspn(rip, "]");
        memmove(rip + strlen("[rip"), rest, strlen(rest) + 1);
    } else if (jumps && number) {
        *target = strtoull(number, NULL, 16);
        *number = '\0';
    }
    return (rip && comment) || (jumps && number);
}
