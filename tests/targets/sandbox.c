/* sandbox RULE... -- COMMAND...: runs the command under one seccomp filter. The rules are
 *
 *   kill:NUMBER, errno:NUMBER   that system call kills the process, or fails with EPERM
 *   trap:NUMBER                 that system call raises SIGSYS
 *   no_writable_code            as systemd's MemoryDenyWriteExecute
 *   privileged                  install the filter as a container's runtime does: with
 * CAP_SYS_ADMIN, and without no_new_privs only_ptrace                 no capability but
 * CAP_SYS_PTRACE
 */
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "target.h"

#define REFUSE (SECCOMP_RET_ERRNO | EPERM)

static struct sock_filter program[BPF_MAXINSNS];
static unsigned short length;
static bool privileged;

static void add(struct sock_filter instruction)
{
    program[length++] = instruction;
}

/* The call gets `action` if its third argument has all of `bits`. */
static void add_rule(unsigned call, unsigned bits, unsigned action)
{
    add((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    add((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 4));
    add((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                                     offsetof(struct seccomp_data, args[2])));
    add((struct sock_filter)BPF_STMT(BPF_ALU | BPF_AND, bits));
    add((struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, bits, 0, 1));
    add((struct sock_filter)BPF_STMT(BPF_RET, action));
}

/* Drops every other capability from the bounding set. Without root that fails, harmlessly. */
static void keep_only_ptrace(void)
{
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        CHECK(capability == CAP_SYS_PTRACE || prctl(PR_CAPBSET_DROP, capability) == 0 || getuid());
}

static void apply(char *rule)
{
    const char *name = strsep(&rule, ":");

    if (rule) {
        unsigned signalled =
            strcmp(name, "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_TRAP;

        add_rule((unsigned)strtoul(rule, NULL, 10), 0,
                 strcmp(name, "errno") == 0 ? REFUSE : signalled);
    } else if (strcmp(name, "no_writable_code") == 0) {
        add_rule(SYS_mmap, PROT_WRITE | PROT_EXEC, REFUSE);
        add_rule(SYS_mprotect, PROT_EXEC, REFUSE);
    } else if (strcmp(name, "privileged") == 0) {
        privileged = true;
    } else {
        CHECK(strcmp(name, "only_ptrace") == 0);
        keep_only_ptrace();
    }
}

int main(int argc, char **argv)
{
    int at = 1;

    for (; at < argc && strcmp(argv[at], "--") != 0; at++)
        apply(argv[at]);
    CHECK(at + 1 < argc);
    add((struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
    CHECK(privileged || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, program}) == 0);
    return execvp(argv[at + 1], argv + at + 1);
}
