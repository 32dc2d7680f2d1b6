/* For a line with the path of a plugin, unloads the previous one, loads this one and runs it. */
#include <dlfcn.h>
#include <limits.h>

#include "target.h"

int main(void)
{
    char path[PATH_MAX];
    void *plugin = NULL;

    for (say("ready"); read_line(path, sizeof path); say("done")) {
        CHECK(!plugin || dlclose(plugin) == 0);
        plugin = dlopen(path, RTLD_NOW);
        CHECK(plugin);

        void (*run)(void) = (void (*)(void))dlsym(plugin, "plugin_run");
        CHECK(run);
        run();
    }
    return 0;
}
