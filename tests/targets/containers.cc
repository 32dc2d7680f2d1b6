/* Each round leaks through the standard library's containers, in a std::thread. */
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "target.h"

namespace shop
{
template <typename Key> class Cache
{
    std::map<Key, std::vector<std::string>> entries;

  public:
    NOINLINE void remember(Key key)
    {
        entries[key].push_back(std::string(100000, 'x'));
    }
};
} // namespace shop

int main()
{
    auto cache = std::make_unique<shop::Cache<int>>();
    int round = 0;

    for (say("ready"); wait_for_line(); say("done"))
        std::thread([&] { cache->remember(round++); }).join();
    return 0;
}
