/* The input line "dispatch" turns on syscall user dispatch for all code but libc's, as an emulator
 * does. Every line makes a round, and checks that the handler for SIGSYS is intact and never ran.
 */
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>

#include "workers.h"

static void on_dispatch(int number)
{
    _exit(number);
}

static int allow_only_libc(struct dl_phdr_info *module, size_t size, void *unused)
{
    static char selector = SYSCALL_DISPATCH_FILTER_BLOCK;

    (void)size, (void)unused;
    for (int i = 0; strstr(module->dlpi_name, "/libc.so") && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
                         module->dlpi_addr + segment->p_vaddr, segment->p_memsz, &selector) == 0;
    }
    return 0;
}

int main(void)
{
    char command[16];

    CHECK(signal(SIGSYS, on_dispatch) != SIG_ERR);
    say("ready");
    while (read_line(command, sizeof command)) {
        CHECK(strcmp(command, "dispatch") != 0 || dl_iterate_phdr(allow_only_libc, NULL));
        allocate_round();
        CHECK(signal(SIGSYS, on_dispatch) == on_dispatch);
        say("done");
    }
    return 0;
}
