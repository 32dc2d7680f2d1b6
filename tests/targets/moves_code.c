/* Moves code to anonymous memory at the same address, as programs do to get huge pages. The lines
 * are "all", for its whole segment; "page", for the page of leak(); "replace", which puts other
 * code in that page; "load", which makes the profiler look at its modules again; and "leak". */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "target.h"

#define PAGE 4096UL

/* push %rbp; mov %rsp,%rbp; mov $4000,%edi; call *%rsi; pop %rbp; ret */
static const unsigned char OTHER_CODE[] = {0x55, 0x48, 0x89, 0xe5, 0xbf, 0xa0, 0x0f,
                                           0,    0,    0xff, 0xd6, 0x5d, 0xc3};

/* The alignment of this function and the next gives this one a page to itself. */
__attribute__((aligned(PAGE), section(".text.moved"))) static NOINLINE void
leak(size_t size, void *(*allocate)(size_t))
{
    keep(allocate(size));
}

__attribute__((aligned(PAGE), section(".text.moved"))) static NOINLINE void leak_many(void)
{
    for (int i = 0; i < 5; i++)
        leak(4000, malloc);
    keep(NULL);
}

static void replace(char *code, size_t size, const void *bytes, size_t count)
{
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(copy != MAP_FAILED);
    memcpy(copy, bytes, count);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
}

static int move_segment(struct dl_phdr_info *program, size_t size, void *context)
{
    (void)size, (void)context;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        size_t start = program->dlpi_addr + segment->p_vaddr;
        size_t length = (start % PAGE + segment->p_memsz + PAGE - 1) & -PAGE;
        replace((char *)(start & -PAGE), length, (char *)(start & -PAGE), length);
    }
    return 1;
}

int main(void)
{
    char line[16];
    for (say("ready"); read_line(line, sizeof line); say("done")) {
        if (strcmp(line, "all") == 0)
            dl_iterate_phdr(move_segment, NULL);
        else if (strcmp(line, "page") == 0)
            replace((char *)leak, PAGE, (char *)leak, PAGE);
        else if (strcmp(line, "replace") == 0)
            replace((char *)leak, PAGE, OTHER_CODE, sizeof OTHER_CODE);
        else if (strcmp(line, "load") == 0)
            CHECK(dlopen("libresolv.so.2", RTLD_NOW));
        else
            leak_many();
    }
    return 0;
}
