/* Disassembles with objdump, which shares no code with capstone. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/vec.h"
#include "tests/unit/unit.h"

struct listed {
    uint64_t offset;
    char text[96]; /* without the branch's target or the RIP-relative displacement */
    bool is_relative;
    uint64_t target; /* the offset that the branch or the RIP-relative operand refers to */
};

typedef VEC(struct listed) listing;

static inline void objdump_take_target(struct listed *listed)
{
    char *rip = strstr(listed->text, "[rip"), *comment = strchr(listed->text, '#');
    char *number = strstr(listed->text, " 0x");
    bool jumps = listed->text[0] == 'j' || strncmp(listed->text, "bnd j", 5) == 0;
    if (rip && comment) {
        listed->is_relative = true;
        listed->target = strtoull(comment + 1, NULL, 16);
        *comment = '\0';
        const char *rest = rip + strcspn(rip, "]");
        memmove(rip + strlen("[rip"), rest, strlen(rest) + 1);
    } else if (jumps && number) {
        listed->is_relative = true;
        listed->target = strtoull(number, NULL, 16);
        *number = '\0';
    }
}

static inline listing objdump(const uint8_t *bytes, size_t size)
{
    char path[] = "/tmp/cmemprof-code-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);

    char *command =
        xformat("objdump -Dz -b binary -m i386:x86-64 -M intel --no-show-raw-insn %s", path);
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the command is ours
    assert_non_null(output);
    listing all = {0};
    for (char line[256]; fgets(line, sizeof line, output);) {
        char *end;
        struct listed listed = {.offset = strtoull(line, &end, 16)};
        if (strncmp(end, ":\t", 2) != 0)
            continue;
        snprintf(listed.text, sizeof listed.text, "%.*s", (int)strcspn(end + 2, "\n"), end + 2);
        objdump_take_target(&listed);
        VEC_PUSH(&all, listed);
    }
    unlink(path);
    free(command);
    assert_int_equal(pclose(output), 0);
    return all;
}
