/* For each line, a virtual function that is called from a catch clause faults, and the handler of
 * the signal leaks an array. The function then throws, to show that it can still be unwound. */
#include <csignal>
#include <sys/mman.h>

#include "target.h"

namespace shop
{

static char *guarded;

NOINLINE void on_signal(int number)
{
    (void)number;
    CHECK(mprotect(guarded, 1, PROT_READ | PROT_WRITE) == 0);
    keep(new char[100]);
} // NOLINT(*NewDeleteLeaks): it leaks on purpose

struct Closed {
};

struct Counter {
    virtual ~Counter() = default;
    virtual void open() = 0;
};

struct Till : Counter {
    NOINLINE void open() override
    {
        CHECK(mprotect(guarded, 1, PROT_NONE) == 0);
        *static_cast<volatile char *>(guarded) = 1;
        throw Closed();
    }
};

template <typename Kind> NOINLINE void retry()
{
    Kind counter;

    try {
        throw Closed();
    } catch (const Closed &) {
        static_cast<Counter *>(keep(&counter))->open();
    }
}

} // namespace shop

int main()
{
    shop::guarded =
        static_cast<char *>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    CHECK(shop::guarded != MAP_FAILED && signal(SIGSEGV, shop::on_signal) != SIG_ERR);
    for (say("ready"); wait_for_line(); say("done")) {
        try {
            shop::retry<shop::Till>();
            return 1;
        } catch (const shop::Closed &) {
            continue;
        }
    }
    return 0;
}
