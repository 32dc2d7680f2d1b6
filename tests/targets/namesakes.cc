// namesakes CASE: crashes in a function of its own that is named like one of a runtime's.
#include <cstring>

#define CRASHES(name)                                                                              \
    __attribute__((noinline)) int name(int *volatile pointer)                                      \
    {                                                                                              \
        return *pointer;                                                                           \
    }

namespace core
{
CRASHES(lookup)
}

extern "C" {
CRASHES(pthread_worker)
CRASHES(__list_add)
}

static int *volatile nothing;

int main(int, char **argv)
{
    if (strcmp(argv[1], "core::lookup") == 0)
        return 1 + core::lookup(nothing);
    if (strcmp(argv[1], "pthread_worker") == 0)
        return 1 + pthread_worker(nothing);
    return 1 + __list_add(nothing);
}
