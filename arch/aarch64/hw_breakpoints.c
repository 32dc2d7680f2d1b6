/* A thread's hardware breakpoints. */
#include "arch/registers.h"
#include "regset.h"

/* The start of the kernel's struct user_hwdebug_state. */
struct breakpoints {
    uint32_t information, padding;
    struct {
        uint64_t address;
        uint32_t control, padding;
    } slots[CPU_HW_BREAKPOINTS];
};

/* Enabled, for user code, and for all four bytes of an instruction. */
#define ENABLED 1
#define CONTROL (ENABLED | 2 << 1 | 0xf << 5)

/* The kernel reserves a breakpoint of the CPU for each slot that is written, so this writes only as
 * far as the last that changes. */
int registers_set_hw_breakpoints(pid_t tid, uint64_t current[CPU_HW_BREAKPOINTS],
                                 const uint64_t wanted[CPU_HW_BREAKPOINTS])
{
    struct breakpoints set = {0};
    size_t count = 0;
    for (size_t i = 0; i < CPU_HW_BREAKPOINTS; i++) {
        set.slots[i].address = wanted[i];
        set.slots[i].control = wanted[i] ? CONTROL : 0;
        count = wanted[i] != current[i] ? i + 1 : count;
    }
    size_t size = offsetof(struct breakpoints, slots) + count * sizeof *set.slots;
    int result = count ? regset_write(tid, NT_ARM_HW_BREAK, &set, size) : 0;
    if (result == 0)
        memcpy(current, wanted, count * sizeof *current);
    return result;
}

void registers_clear_hw_breakpoints(pid_t tid)
{
    struct breakpoints set = {0};
    uint64_t current[CPU_HW_BREAKPOINTS];
    regset_read(tid, NT_ARM_HW_BREAK, &set, sizeof set);
    for (size_t i = 0; i < CPU_HW_BREAKPOINTS; i++)
        current[i] = set.slots[i].control & ENABLED;
    (void)!registers_set_hw_breakpoints(tid, current, (uint64_t[CPU_HW_BREAKPOINTS]){0});
}
