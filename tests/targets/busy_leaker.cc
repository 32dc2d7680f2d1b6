/* Each of its threads changes a map on its stack without rest, and leaks a Session now and then.
 * Its argument is the number of threads. */
#include <cstdlib>
#include <map>
#include <pthread.h>
#include <random>
#include <string>
#include <thread>

#include "target.h"

// NOLINTBEGIN(misc-non-private-member-*, cert-msc*, *NewDeleteLeaks): it leaks on purpose

struct Session {
    virtual ~Session() = default;
    std::string name = std::string(100, 's');
};

constexpr long KEYS = 20000;
constexpr long WARM_UP_STEPS = 100000;
/* It leaks quickly while it warms up. After that it keeps a slow pace, so its heap stays small. */
constexpr long STEPS_PER_EARLY_LEAK = 20, STEPS_PER_LATE_LEAK = 500;

static pthread_barrier_t warm;

static void work(unsigned seed)
{
    std::minstd_rand random(seed);
    std::map<unsigned long, std::string> names;
    for (long step = 0;; step++) {
        names[random() % KEYS] = std::string(random() % 200, 'n');
        names.erase(random() % KEYS);
        if (step % (step < WARM_UP_STEPS ? STEPS_PER_EARLY_LEAK : STEPS_PER_LATE_LEAK) == 0)
            keep(new Session);
        if (step == WARM_UP_STEPS)
            pthread_barrier_wait(&warm);
    }
}

int main(int, char **arguments)
{
    auto threads = static_cast<unsigned>(strtoul(arguments[1], nullptr, 10));
    pthread_barrier_init(&warm, nullptr, threads + 1);
    for (unsigned thread = 1; thread <= threads; thread++)
        std::thread(work, thread).detach();
    pthread_barrier_wait(&warm);
    say("ready");
    while (wait_for_line())
        say("done");
    _exit(0);
}

// NOLINTEND(misc-non-private-member-*, cert-msc*, *NewDeleteLeaks)
