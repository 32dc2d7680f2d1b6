/* Each round makes every throwing form of operator new fail, with a new-handler installed, and then
 * leaks an array. */
#include <cstdint>
#include <new>

#include "target.h"

static int handled;

static void give_up_once()
{
    handled++;
    std::set_new_handler(nullptr);
}

template <typename Allocate> static void must_throw(Allocate allocate)
{
    bool caught = false;

    handled = 0;
    std::set_new_handler(give_up_once);
    try {
        keep(allocate(PTRDIFF_MAX / 2));
    } catch (const std::bad_alloc &) {
        caught = true;
    }
    CHECK(caught && handled == 1);
}

int main()
{
    for (say("ready"); wait_for_line(); say("done")) {
        must_throw([](size_t size) { return operator new(size); });
        must_throw([](size_t size) { return operator new[](size); });
        must_throw([](size_t size) { return operator new(size, std::align_val_t(64)); });
        keep(new char[100]);
    }
    return 0;
}
