/* Loads and unloads libraries. Each line is a command and the path of a library:
 *
 *   open, close     dlopen and dlclose
 *   isolate         dlmopen, in a new namespace
 *   fail            a dlopen that must fail
 *   cycle           a dlopen and a dlclose
 *   run             calls its plugin_run
 *   use             calls the malloc that it or one of its dependencies defines
 *   discard         has the page of that malloc read from the file again
 *   map             maps the file as code, without the loader
 *   crowd           makes 10,000 mappings; the path is ignored */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>

#include "target.h"

enum {
    MAX_LIBRARIES = 256,
    CROWD = 10000,
};

static struct library {
    char path[PATH_MAX];
    void *handle;
} libraries[MAX_LIBRARIES];

static struct library *library_at(const char *path)
{
    struct library *library = libraries;

    while (library->path[0] && strcmp(library->path, path) != 0)
        CHECK(++library < libraries + MAX_LIBRARIES);
    memcpy(library->path, path, strlen(path) + 1);
    return library;
}

static char *symbol(const struct library *library, const char *name)
{
    char *address = dlsym(library->handle, name);

    CHECK(address);
    return address;
}

static NOINLINE void use_allocator(void *(*allocate)(size_t))
{
    CHECK(keep(allocate(16)));
}

static void discard(char *code)
{
    CHECK(madvise(code - (uintptr_t)code % PAGE, PAGE, MADV_DONTNEED) == 0);
}

static void map_code(const char *path)
{
    int descriptor = open(path, O_RDONLY);

    CHECK(mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0) != MAP_FAILED);
    close(descriptor);
}

static void crowd(void)
{
    char *pages = mmap(NULL, (size_t)CROWD * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    for (size_t i = 0; i < CROWD; i += 2)
        CHECK(mprotect(pages + i * PAGE, PAGE, PROT_READ) == 0);
}

static void obey(const char *command, struct library *library)
{
    if (strcmp(command, "open") == 0 || strcmp(command, "cycle") == 0)
        library->handle = dlopen(library->path, RTLD_NOW);
#ifdef LM_ID_NEWLM
    if (strcmp(command, "isolate") == 0)
        library->handle = dlmopen(LM_ID_NEWLM, library->path, RTLD_NOW);
#endif
    if (strcmp(command, "fail") == 0)
        CHECK(!dlopen(library->path, RTLD_NOW));
    else if (strcmp(command, "map") == 0)
        map_code(library->path);
    else if (strcmp(command, "crowd") == 0)
        crowd();
    else if (!library->handle)
        check(false, "the library is not loaded");
    else if (strcmp(command, "close") == 0 || strcmp(command, "cycle") == 0)
        CHECK(dlclose(library->handle) == 0);
    else if (strcmp(command, "run") == 0)
        ((void (*)(void))symbol(library, "plugin_run"))();
    else if (strcmp(command, "use") == 0)
        use_allocator((void *(*)(size_t))symbol(library, "malloc"));
    else if (strcmp(command, "discard") == 0)
        discard(symbol(library, "malloc"));
}

int main(void)
{
    char line[PATH_MAX];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        char *path = strchr(line, ' ');

        CHECK(path);
        *path++ = '\0';
        obey(line, library_at(path));
    }
    return 0;
}
