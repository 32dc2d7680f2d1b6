/* Each round calls functions that return twice, change stacks or find their caller. own_setjmp and
 * own_switch are the like of what coroutine libraries bring. */
#include <dlfcn.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "target.h"

int own_setjmp(void **state) __attribute__((returns_twice));
void own_longjmp(void **state) __attribute__((noreturn));
void *own_switch(void **save_sp, void *sp);

__asm__(".type own_setjmp, @function\n"
        "own_setjmp:\n"
        "    mov (%rsp), %rax; mov %rax, (%rdi); lea 8(%rsp), %rax; mov %rax, 8(%rdi)\n"
        "    mov %rbp, 16(%rdi); xor %eax, %eax; ret\n"
        ".size own_setjmp, . - own_setjmp\n"
        "own_longjmp:\n"
        "    mov 16(%rdi), %rbp; mov 8(%rdi), %rsp; mov $1, %eax; jmp *(%rdi)\n"
        ".type own_switch, @function\n"
        "own_switch:\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi); mov %rsi, %rsp; mov %rdi, %rax\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n"
        ".size own_switch, . - own_switch\n");

static _Alignas(16) char stack[1 << 16];
static void *main_sp, *coroutine_sp;

static NOINLINE void overwrite_stack(void)
{
    char bytes[1024];

    memset(keep(bytes), 0xff, sizeof bytes);
}

static NOINLINE void jump_back(void)
{
    static jmp_buf plain;
    static sigjmp_buf with_mask;

    if (!setjmp(plain)) {
        overwrite_stack();
        longjmp(plain, 1);
    }
    if (!sigsetjmp(with_mask, 1)) {
        overwrite_stack();
        siglongjmp(with_mask, 1);
    }
}

/* Nothing here changes a register that own_longjmp does not restore. */
static NOINLINE void jump_back_by_own(void)
{
    static void *state[3];

    if (!own_setjmp(state)) {
        overwrite_stack();
        own_longjmp(state);
    }
}

static void coroutine(void)
{
    for (;;)
        own_switch(&coroutine_sp, main_sp);
}

static NOINLINE void switch_stacks(void)
{
    void **top = (void **)(stack + sizeof stack);

    top[-2] = coroutine;
    coroutine_sp = top - 8;
    keep(own_switch(&main_sp, coroutine_sp));
    keep(own_switch(&main_sp, coroutine_sp));
}

static int exit_at_once(void *unused)
{
    return unused != NULL;
}

static NOINLINE void start_children(void)
{
    int status;

    if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(clone(exit_at_once, stack + sizeof stack, SIGCHLD, NULL) > 0);
    CHECK(wait(&status) > 0 && status == 0);
}

static NOINLINE void resume_context(void)
{
#ifdef __GLIBC__
    static ucontext_t saved, unused;
    static volatile bool resumed;

    resumed = false;
    getcontext(&saved);
    overwrite_stack();
    if (!resumed) {
        resumed = true;
        swapcontext(&unused, &saved);
    }
    CHECK(dlopen(NULL, RTLD_NOW));
#endif
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done")) {
        jump_back();
        jump_back_by_own();
        switch_stacks();
        start_children();
        resume_context();
    }
    return 0;
}
