/* doomed ENDING [wait]: leaks a MiB and then ends in that way. With "wait" it says "ready" and
 * reads a line first. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "machine.h"
#include "workers.h"

enum {
    BLOCK = 64 * 1024
};

static void *early;

static __attribute__((constructor)) void construct(void)
{
    early = keep(malloc(7));
}

static NOINLINE void leak(void)
{
    memset(keep(malloc(BLOCK)), 1, BLOCK);
}

static NOINLINE void fault(void)
{
    *(volatile char *)keep((void *)0x18) = 0;
}

static void *fault_in_thread(void *unused)
{
    fault();
    return keep(unused);
}

static NOINLINE void overflow(long depth)
{
    char frame[200];

    if (depth >= 0)
        overflow(depth + (keep(frame) != NULL));
    keep(frame);
}

static NOINLINE void call_null(void)
{
    ((void (*)(void))keep(NULL))();
    keep(NULL);
}

static void *idle(void *unused)
{
    while (!unused)
        pause();
    return NULL;
}

static NOINLINE void fault_beside_thread(void)
{
    start_thread(idle, NULL);
    fault();
    keep(NULL);
}

static NOINLINE void hit_breakpoint(void)
{
    __asm__ volatile(BREAKPOINT);
    keep(NULL);
}

static NOINLINE void break_after_call(void)
{
    BREAKPOINT_AFTER_SYSCALL();
    keep(NULL);
}

/* The address is that of no mapping, and past the first page. */
static NOINLINE void write_wildly(void)
{
    *(volatile char *)keep((void *)0x1234560) = 0;
}

static NOINLINE void interrupt(void)
{
    __asm__ volatile(OTHER_BREAKPOINT);
    keep(NULL);
}

/* A signal's context has the address of the thread's last fault. */
static void exit_after_fault(int number, siginfo_t *unused, void *context)
{
    (void)unused;
    if (LAST_FAULT_ADDRESS(context) == 0x18)
        _exit(number);
}

static NOINLINE void fault_under_timer(void)
{
    struct sigaction action = {.sa_sigaction = exit_after_fault, .sa_flags = SA_SIGINFO};
    struct timeval period = {.tv_usec = 500};

    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
    fault();
    keep(NULL);
}

static atomic_int ready_to_fault;

static void meet(void)
{
    for (ready_to_fault++; ready_to_fault < 2;)
        continue;
}

static void *run_illegal_instruction(void *unused)
{
    keep(unused);
    meet();
    __builtin_trap();
}

static void fault_in_two_ways(void)
{
    start_thread(run_illegal_instruction, NULL);
    meet();
    fault();
}

static sigjmp_buf recovery;

static void recover(int number)
{
    siglongjmp(recovery, number);
}

static void recover_from_fault(void)
{
    CHECK(signal(SIGSEGV, recover) != SIG_ERR);
    if (!sigsetjmp(recovery, 1))
        fault();
    leak();
}

static NOINLINE void make_forbidden_call(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    getppid();
    keep(NULL);
}

/* Some crash handlers pass a fault on like this. */
static void queue_fault(void)
{
    siginfo_t info = {.si_signo = SIGSEGV, .si_code = SEGV_MAPERR};

    CHECK(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGSEGV, &info) == 0);
    leak();
}

static void report_and_die(int number)
{
    say("own handler");
    CHECK(signal(number, SIG_DFL) != SIG_ERR && raise(number) == 0);
}

static void exit_quietly(int number)
{
    _exit(number);
}

static void abort_on_fault(int number)
{
    CHECK(number == SIGSEGV);
    abort();
}

/* Raises the peak by 3 MiB, and frees that again. */
static NOINLINE void spike(void)
{
    void *blocks[] = {keep(malloc(1 << 20)), keep(malloc(2 << 20))};

    free(blocks[0]);
    free(blocks[1]);
}

static NOINLINE void end(const char *how)
{
    if (strcmp(how, "handled") == 0)
        CHECK(sigaction(SIGSEGV,
                        &(struct sigaction){.sa_handler = report_and_die, .sa_flags = SA_NODEFER},
                        NULL) == 0);
    if (strcmp(how, "hidden") == 0)
        CHECK(signal(SIGSEGV, exit_quietly) != SIG_ERR);
    if (strcmp(how, "converted") == 0)
        CHECK(signal(SIGSEGV, abort_on_fault) != SIG_ERR);
    if (strcmp(how, "logged") == 0)
        CHECK(sigaction(SIGABRT,
                        &(struct sigaction){.sa_handler = report_and_die, .sa_flags = SA_NODEFER},
                        NULL) == 0);
    if (strcmp(how, "segv") == 0 || strcmp(how, "hidden") == 0 || strcmp(how, "handled") == 0 ||
        strcmp(how, "converted") == 0)
        fault();
    else if (strcmp(how, "thread") == 0)
        pthread_join(start_thread(fault_in_thread, NULL), NULL);
    else if (strcmp(how, "beside_thread") == 0)
        fault_beside_thread();
    else if (strcmp(how, "breakpoint") == 0)
        hit_breakpoint();
    else if (strcmp(how, "after_call") == 0)
        break_after_call();
    else if (strcmp(how, "wild") == 0)
        write_wildly();
    else if (strcmp(how, "interrupt") == 0)
        interrupt();
    else if (strcmp(how, "under_timer") == 0)
        fault_under_timer();
    else if (strcmp(how, "two_faults") == 0)
        fault_in_two_ways();
    else if (strcmp(how, "recovered") == 0)
        recover_from_fault();
    else if (strcmp(how, "forbidden_call") == 0)
        make_forbidden_call();
    else if (strcmp(how, "queue") == 0)
        queue_fault();
    else if (strcmp(how, "raise") == 0)
        CHECK(raise(SIGSEGV) == 0);
    else if (strcmp(how, "overflow") == 0)
        overflow(0);
    else if (strcmp(how, "null") == 0)
        call_null();
    else if (strcmp(how, "abort") == 0 || strcmp(how, "logged") == 0)
        abort();
    else if (strcmp(how, "_exit") == 0)
        _exit(7);
    else if (strcmp(how, "kill") == 0)
        CHECK(raise(SIGKILL) == 0);
    else if (strcmp(how, "spike") == 0)
        spike();
    for (int blocks = 0; strcmp(how, "oom") == 0 && blocks < 16384; blocks++, usleep(500))
        leak();
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (argc > 2) {
        say("ready");
        wait_for_line();
    }
    for (int i = 0; i < 16; i++)
        leak();
    end(argv[1]);
    return 0;
}
