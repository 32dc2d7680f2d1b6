/* Fills one container of each common sort, under each sort of root. For each it says its name, and
 * by how much glibc's count of bytes in use grew. Then it says "ready", and waits. */
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <future>
#include <list>
#include <malloc.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <thread>
#include <unordered_map>
#include <vector>

#include "target.h"

namespace shop
{
struct Record {
    virtual ~Record() = default;
};

struct Order : Record {
    std::string note;
    long items[20] = {};
};
} // namespace shop

struct Server {
    char log[100000];
    std::map<long, std::string> users;
    long counters[1000];
    struct {
        long hits;
        std::vector<std::string> pages;
    } cache;
};

constexpr long COUNT = 10000;

std::unordered_map<long, shop::Order *> g_orders;
std::map<long, std::string> g_index;
std::vector<long *> g_rows;
std::deque<std::string> g_queue; // NOLINT(cert-err58-cpp): a deque allocates when it is made
std::list<std::string> g_history;
void *g_table[COUNT];
Server g_server;
static thread_local std::list<std::string> *t_notes;

/* The word is in no file, so a report could have it only from a block. */
static std::string secret(size_t length)
{
    std::string text(length, ' ');

    for (size_t i = 0; i < length; i++)
        text[i] = static_cast<char>("gtmsdq"[i % 6] + 1);
    return text;
}

static size_t in_use()
{
    struct mallinfo2 info = mallinfo2();

    return info.uordblks + info.hblkhd;
}

template <typename Add> static NOINLINE void fill(const std::string &name, Add add)
{
    size_t before = in_use();

    for (long i = 0; i < COUNT; i++)
        add(i);
    size_t grown = in_use() - before;
    say((std::to_string(grown) + " " + name).c_str());
}

static std::string of_this_thread(const std::string &part)
{
    return "[" + part + " of thread " + std::to_string(gettid()) + "]";
}

static void hold_in_thread(std::promise<void> *filled)
{
    std::vector<std::string> drafts;

    fill(of_this_thread("stack"), [&](long) { drafts.push_back(secret(330)); });
    t_notes = new std::list<std::string>;
    fill(of_this_thread("TLS"), [](long) { t_notes->push_back(secret(370)); });
    keep(&drafts);
    keep(&t_notes);
    filled->set_value();
    for (;;)
        pause();
}

int main()
{
    fill("g_orders", [](long i) {
        g_orders[i] = new shop::Order;
        g_orders[i]->note = secret(500);
    });
    fill("g_index", [](long i) { g_index[i] = secret(100); });
    fill("g_rows", [](long) { g_rows.push_back(new long[25]()); });
    fill("g_queue", [](long) { g_queue.push_back(secret(240)); });
    fill("g_history", [](long) { g_history.push_back(secret(270)); });
    fill("g_table", [](long i) { g_table[i] = calloc(1, 600); });
    fill("g_server.users", [](long i) { g_server.users[i] = secret(400); });
    fill("g_server.cache.pages", [](long) { g_server.cache.pages.push_back(secret(510)); });

    auto **mapping = static_cast<void **>(
        mmap(nullptr, sizeof g_table, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    CHECK(mapping != MAP_FAILED);
    fill("[anonymous memory]", [&](long i) { mapping[i] = calloc(1, 120); });

    std::promise<void> filled;
    std::thread(hold_in_thread, &filled).detach();
    filled.get_future().wait();
    say("ready");
    wait_for_line();
    _exit(0);
}
