/* Disassembles with objdump, which shares no code with our decoders. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/vec.h"
#include "objdump_syntax.h"
#include "tests/unit/unit.h"

struct listed {
    uint64_t offset;
    char text[96]; /* without the branch's target or the pc-relative operand */
    bool is_relative;
    uint64_t target; /* the offset that the branch or that operand refers to */
};

typedef VEC(struct listed) listing;

static inline listing objdump(const uint8_t *bytes, size_t size)
{
    char path[] = "/tmp/cmemprof-code-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, bytes, size), size);
    close(fd);

    char *command =
        xformat(OBJDUMP " -Dz -b binary " OBJDUMP_MACHINE " --no-show-raw-insn %s", path);
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c): the command is ours
    assert_non_null(output);
    listing all = {0};
    for (char line[256]; fgets(line, sizeof line, output);) {
        char *end;
        struct listed listed = {.offset = strtoull(line, &end, 16)};
        if (strncmp(end, ":\t", 2) != 0)
            continue;
        snprintf(listed.text, sizeof listed.text, "%.*s", (int)strcspn(end + 2, "\n"), end + 2);
        listed.is_relative = objdump_take_target(listed.text, &listed.target);
        VEC_PUSH(&all, listed);
    }
    unlink(path);
    free(command);
    assert_int_equal(pclose(output), 0);
    return all;
}
