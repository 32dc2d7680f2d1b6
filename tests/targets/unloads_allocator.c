/* unloads_allocator LIBRARY: "load" opens it and uses its malloc. "unload" closes it, and puts
 * other code where that was. Every line then checks that this code is unchanged, and allocates. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/mman.h>

#include "machine.h"
#include "workers.h"

/* A profiler that checked only for a breakpoint's code would mistake the new code for its own
 * breakpoint, and overwrite it. */
#define FILLING BREAKPOINT_CODE

static void *library;
static void *(*library_malloc)(size_t);
static uint32_t *successor;

static void load(const char *path)
{
    library = dlopen(path, RTLD_NOW);
    CHECK(library != NULL);
    library_malloc = dlsym(library, "malloc");
    CHECK(library_malloc && library_malloc != malloc && library_malloc(16));
}

static void unload(void)
{
    char *page = (char *)library_malloc - (uintptr_t)library_malloc % PAGE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;

    CHECK(library && dlclose(library) == 0);
    successor = mmap(page, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(successor != MAP_FAILED);
    for (size_t i = 0; i < PAGE / sizeof *successor; i++)
        successor[i] = FILLING;
    CHECK(mprotect(successor, PAGE, PROT_READ | PROT_EXEC) == 0);
}

int main(int argc, char **argv)
{
    char line[16];

    CHECK(argc == 2);
    say("ready");
    while (read_line(line, sizeof line)) {
        if (strcmp(line, "load") == 0)
            load(argv[1]);
        else if (strcmp(line, "unload") == 0)
            unload();
        for (size_t i = 0; successor && i < PAGE / sizeof *successor; i++)
            CHECK(successor[i] == FILLING);
        CHECK(allocate_round() != NULL);
        say("done");
    }
    return 0;
}
