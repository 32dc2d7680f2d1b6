#include "arch/syscall_site.h"

#include <errno.h>

#include "assemble.h"

#define INSTRUCTIONS (SYSCALL_SITE_BYTES / sizeof(uint32_t))

/* Counts back from the end of the code, from 1. */
static uint32_t instruction_back(const uint8_t code[SYSCALL_SITE_BYTES], size_t back)
{
    return word_at(code + SYSCALL_SITE_BYTES - back * INSTRUCTION_SIZE);
}

bool syscall_site_is(const uint8_t code[SYSCALL_SITE_BYTES])
{
    return instruction_back(code, 1) == A64_SVC_0;
}

/* It is written in assembly, and ends with mov x5, x6; mov x6, x7; svc #0. */
bool syscall_site_is_generic(const uint8_t code[SYSCALL_SITE_BYTES])
{
    return syscall_site_is(code) && instruction_back(code, 2) == move(6, 7) &&
           instruction_back(code, 3) == move(5, 6);
}

long syscall_site_number(const uint8_t code[SYSCALL_SITE_BYTES], const long *numbers, size_t count)
{
    for (size_t back = 2; back <= INSTRUCTIONS; back++) {
        for (size_t i = 0; i < count; i++) {
            if (is_move_of(instruction_back(code, back), SYSCALL_NUMBER, (uint32_t)numbers[i]))
                return numbers[i];
        }
    }
    return -1;
}

/* /proc does not give the link register, so a function that has not saved it has no caller. */
struct registers syscall_site_registers(long number, const uint64_t arguments[SYSCALL_ARGUMENTS],
                                        uint64_t sp, uint64_t pc)
{
    return (struct registers){
        .user = {{(uint64_t)-EINTR, arguments[1], arguments[2], arguments[3], arguments[4],
                  arguments[5]},
                 .sp = sp,
                 .pc = pc},
        .syscall = number,
        .first_argument = arguments[0],
        .has_forgotten_call = true,
    };
}
