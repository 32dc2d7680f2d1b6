/* Puts a copy of its code at the same address, as programs do to get huge pages. The lines are:
 *
 *   all, page        its code segment, or the page of leak(), goes to anonymous memory
 *   constants        so do all its read-only segments
 *   everything       so do all its segments
 *   memfd, shared    its code segment goes to a private or a shared mapping of a memfd
 *   discard, remap   its code is read from the file again, after madvise() or mmap()
 *   replace          puts other code in the page of leak()
 *   load             makes the profiler look at its modules again
 *   leak
 *
 * With an argument, all but "page" and "replace" act on the library whose path contains it. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "machine.h"

#define CODE (PROT_READ | PROT_EXEC)

static const code_unit OTHER_CODE[] = {CALL_WITH_4000};

/* The alignment of this function and the next gives this one a page to itself. */
__attribute__((aligned(LARGEST_PAGE), section(".text.moved"))) static NOINLINE void
leak(size_t size, void *(*allocate)(size_t))
{
    keep(allocate(size));
}

__attribute__((aligned(LARGEST_PAGE), section(".text.moved"))) static NOINLINE void leak_many(void)
{
    for (int i = 0; i < 5; i++)
        leak(4000, malloc);
    keep(NULL);
}

static void replace(char *code, size_t size, const void *bytes, size_t count, int protection)
{
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(copy != MAP_FAILED);
    memcpy(copy, bytes, count);
    publish_code(copy, count);
    CHECK(mprotect(copy, size, protection) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
}

static const char *library = "";

static bool is(const char *line, const char *word)
{
    return strcmp(line, word) == 0;
}

static void map_code(char *start, size_t size, int sharing, int file, size_t offset)
{
    CHECK(mmap(start, size, CODE, sharing | MAP_FIXED, file, (off_t)offset) == start);
    close(file);
}

static void move_segment(const char *how, size_t bias, const Elf64_Phdr *segment)
{
    size_t address = bias + segment->p_vaddr;
    size_t size = (address % PAGE + segment->p_memsz + PAGE - 1) & -PAGE;
    char *start = (char *)(address & -PAGE);
    bool is_code = segment->p_flags & PF_X, is_data = segment->p_flags & PF_W;
    if (is(how, "everything") || (is(how, "constants") && !is_data) ||
        (is(how, "all") && is_code)) {
        replace(start, size, start, size, is_code ? CODE : PROT_READ | (is_data ? PROT_WRITE : 0));
    } else if (is_code && (is(how, "memfd") || is(how, "shared"))) {
        int file = memfd_create("code", 0);
        CHECK(write(file, start, size) == (ssize_t)size);
        map_code(start, size, is(how, "shared") ? MAP_SHARED : MAP_PRIVATE, file, 0);
    } else if (is_code && is(how, "discard")) {
        CHECK(madvise(start, size, MADV_DONTNEED) == 0);
    } else if (is_code && is(how, "remap")) {
        map_code(start, size, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY),
                 segment->p_offset & -PAGE);
    }
}

static int move_module(struct dl_phdr_info *module, size_t size, void *how)
{
    (void)size;
    if (!strstr(module->dlpi_name, library))
        return 0;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type == PT_LOAD)
            move_segment(how, module->dlpi_addr, &module->dlpi_phdr[i]);
    }
    return 1;
}

int main(int argc, char **argv)
{
    char line[16];
    if (argc > 1)
        library = argv[1];
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        if (is(line, "page"))
            replace((char *)leak, PAGE, (char *)leak, PAGE, CODE);
        else if (is(line, "replace"))
            replace((char *)leak, PAGE, OTHER_CODE, sizeof OTHER_CODE, CODE);
        else if (is(line, "load"))
            CHECK(dlopen("libresolv.so.2", RTLD_NOW));
        else if (is(line, "leak"))
            leak_many();
        else
            CHECK(dl_iterate_phdr(move_module, line));
    }
    return 0;
}
