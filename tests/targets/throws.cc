/* Each round has new throw std::bad_alloc, and then leaks one array of 100 bytes. */
#include <cstdint>
#include <new>

#include "target.h"

extern "C" NOINLINE void throw_and_leak()
{
    static volatile size_t too_much = PTRDIFF_MAX;
    bool caught = false;

    try {
        keep(new char[too_much]);
    } catch (const std::bad_alloc &) {
        caught = true;
    }
    CHECK(caught && !new (std::nothrow) char[too_much]);
    keep(new char[100]);
}

int main()
{
    for (say("ready"); wait_for_line(); say("done"))
        throw_and_leak();
    return 0;
}
