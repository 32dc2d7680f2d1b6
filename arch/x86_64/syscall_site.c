#include "arch/syscall_site.h"

#include <errno.h>
#include <string.h>

#define SYSCALL "\x0f\x05"
#define MOV_TO_EAX 0xb8
#define MOV_SIZE 5

bool syscall_site_is(const uint8_t code[SYSCALL_SITE_BYTES])
{
    return memcmp(code + SYSCALL_SITE_BYTES - CPU_SYSCALL_SIZE, SYSCALL, CPU_SYSCALL_SIZE) == 0;
}

/* It is written in assembly, and ends with mov %r9,%r8; mov 8(%rsp),%r9; syscall. */
bool syscall_site_is_generic(const uint8_t code[SYSCALL_SITE_BYTES])
{
    static const char END[] = "\x4d\x89\xc8\x4c\x8b\x4c\x24\x08" SYSCALL;
    return memcmp(code + SYSCALL_SITE_BYTES - strlen(END), END, strlen(END)) == 0;
}

long syscall_site_number(const uint8_t code[SYSCALL_SITE_BYTES], const long *numbers, size_t count)
{
    for (int at = SYSCALL_SITE_BYTES - CPU_SYSCALL_SIZE - MOV_SIZE; at >= 0; at--) {
        int32_t number;
        memcpy(&number, code + at + 1, sizeof number);
        for (size_t i = 0; code[at] == MOV_TO_EAX && i < count; i++) {
            if (numbers[i] == number)
                return number;
        }
    }
    return -1;
}

struct registers syscall_site_registers(long number, const uint64_t arguments[SYSCALL_ARGUMENTS],
                                        uint64_t sp, uint64_t pc)
{
    return (struct registers){{
        .orig_rax = (uint64_t)number,
        .rax = (uint64_t)-EINTR,
        .rdi = arguments[0],
        .rsi = arguments[1],
        .rdx = arguments[2],
        .r10 = arguments[3],
        .r8 = arguments[4],
        .r9 = arguments[5],
        .rsp = sp,
        .rip = pc,
    }};
}
