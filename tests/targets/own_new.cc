/* A program with its own operator new, of the kind that a macro chooses. Each round leaks 100 bytes
 * through it, and 200 through malloc. With an argument, a forked child does the rounds. */
#include <pthread.h>
#include <sys/wait.h>

#include <cstdlib>
#include <new>

#include "target.h"

#define HEADER 16

static NOINLINE __attribute__((unused)) void *from_arena(size_t size)
{
    alignas(HEADER) static char arena[1 << 20];
    static size_t used;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    size_t start = used;
    used += (size + HEADER - 1) / HEADER * HEADER;
    pthread_mutex_unlock(&lock);
    return start + size <= sizeof arena ? arena + start : nullptr;
}

static NOINLINE __attribute__((unused)) void *with_header(size_t size)
{
    char *block = static_cast<char *>(malloc(size + HEADER));
    return block ? block + HEADER : nullptr;
}

void *(*volatile backend)(size_t) = malloc;

NOINLINE void *operator new(size_t size)
{
#if defined ARENA
    void *block = from_arena(size);
#elif defined ARENA_IF_SMALL
    void *block = size < 1000 ? from_arena(size) : malloc(size);
#elif defined WITH_HEADER
    void *block = with_header(size);
#elif defined BY_POINTER
    void *block = backend(size);
#elif defined BY_LIBRARY
    void *block = size ? strndup("a block of more than nothing", size) : malloc(1);
#else
    void *block = malloc(size ? size : 1);
#endif
    if (!block)
        throw std::bad_alloc();
    return block;
}

void *operator new(size_t size, const std::nothrow_t &) noexcept
{
    return size > 1 << 30 ? nullptr : operator new(size);
}

void operator delete(void *) noexcept
{
}

void operator delete(void *, size_t) noexcept
{
}

int main(int argc, char **)
{
    if (argc > 1 && wait_for_line() && fork() > 0)
        return wait(nullptr) < 0;
    for (say("ready"); wait_for_line(); say("done"))
        CHECK(keep(operator new(100)) && keep(malloc(200)));
    return 0;
}
