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

/* own_switch keeps SWITCH_WORDS words on a stack, and its return address is word RESUME_AT. */
#if defined __x86_64__
enum {
    SWITCH_WORDS = 8,
    RESUME_AT = 6,
};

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
#elif defined __aarch64__
enum {
    SWITCH_WORDS = 12,
    RESUME_AT = 11,
};

__asm__(".type own_setjmp, @function\n"
        "own_setjmp:\n"
        "    mov x1, sp; stp x30, x1, [x0]; str x29, [x0, 16]; mov x0, 0; ret\n"
        ".size own_setjmp, . - own_setjmp\n"
        "own_longjmp:\n"
        "    ldp x30, x1, [x0]; ldr x29, [x0, 16]; mov sp, x1; mov x0, 1; br x30\n"
        ".type own_switch, @function\n"
        "own_switch:\n"
        "    stp x19, x20, [sp, -96]!; stp x21, x22, [sp, 16]; stp x23, x24, [sp, 32]\n"
        "    stp x25, x26, [sp, 48]; stp x27, x28, [sp, 64]; stp x29, x30, [sp, 80]\n"
        "    mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "    ldp x25, x26, [sp, 48]; ldp x27, x28, [sp, 64]; ldp x29, x30, [sp, 80]\n"
        "    ldp x21, x22, [sp, 16]; ldp x23, x24, [sp, 32]; ldp x19, x20, [sp], 96; ret\n"
        ".size own_switch, . - own_switch\n");
#endif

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
    void **saved = (void **)(stack + sizeof stack) - SWITCH_WORDS;

    saved[RESUME_AT] = coroutine;
    coroutine_sp = saved;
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
