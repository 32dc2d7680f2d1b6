/* Deletes an object twice. With OWN_DELETE, it has an operator delete that calls free. */
#include <cstdlib>
#include <new>

#include "target.h"

#ifdef OWN_DELETE
static volatile int deletes;

NOINLINE void *operator new(std::size_t size)
{
    return keep(malloc(size));
}

NOINLINE void operator delete(void *block) noexcept
{
    free(block);
    deletes = deletes + 1;
}

NOINLINE void operator delete(void *block, std::size_t) noexcept
{
    operator delete(block);
}
#endif

struct Widget {
    char bytes[1000];
};

extern "C" NOINLINE Widget *make()
{
    return static_cast<Widget *>(keep(new Widget));
}

extern "C" NOINLINE void release(Widget *widget)
{
    delete widget;
    keep(nullptr);
}

int main()
{
    Widget *widget = make();
    release(widget);
    delete widget; // NOLINT(clang-analyzer-cplusplus.NewDelete): the bug is the point
    return 2;
}
