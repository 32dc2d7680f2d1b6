/* For each line, a thread starts a coroutine and ends, its stack is unmapped, and the main thread
 * resumes the coroutine. With frame pointers, the coroutine's stack unwinds into the one that is
 * gone. The two are next to each other. */
#include <setjmp.h>
#include <sys/mman.h>

#include "machine.h"
#include "workers.h"

#define STACK_SIZE ((size_t)1 << 20)

static jmp_buf coroutine, scheduler;

static NOINLINE void allocate_in_coroutine(void)
{
    for (int i = 0; i < 2000; i++)
        free(keep(malloc(4096)));
}

static void run_coroutine(void)
{
    for (;;) {
        allocate_in_coroutine();
        if (!_setjmp(coroutine))
            _longjmp(scheduler, 1);
    }
}

static NOINLINE void start_on(const char *top, void (*function)(void))
{
    __asm__ volatile(CALL_ON_STACK : : "r"(top), "r"(function) : "memory");
    abort();
}

static void *start_coroutine(void *top)
{
    if (!_setjmp(scheduler))
        start_on(top, run_coroutine);
    return NULL;
}

static NOINLINE void orphan_a_coroutine(void)
{
    char *stacks =
        mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(stacks != MAP_FAILED && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, stacks + STACK_SIZE, STACK_SIZE) == 0);
    CHECK(pthread_create(&thread, &attributes, start_coroutine, stacks + STACK_SIZE) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && munmap(stacks + STACK_SIZE, STACK_SIZE) == 0);
    if (!_setjmp(scheduler))
        _longjmp(coroutine, 1);
}

int main(void)
{
    for (say("ready"); wait_for_line(); say("done"))
        orphan_a_coroutine();
    return 0;
}
