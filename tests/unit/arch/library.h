/* A real library of the CPU that the tests are built for, mapped as a file. */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/code.h"
#include "tests/unit/unit.h"

struct library {
    uint8_t *file;
    size_t size;
};

static inline struct library library_open(const char *name)
{
    char *path = xformat(LIBRARIES "/%s", name);
    struct stat status = {0};
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &status) != 0)
        fail_msg("%s is missing: see contrib/install-deps.sh", path);
    void *file = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    assert_ptr_not_equal(file, MAP_FAILED);
    close(fd);
    free(path);
    return (struct library){file, (size_t)status.st_size};
}

static inline void library_close(struct library *library)
{
    munmap(library->file, library->size);
}

/* At the file's own addresses. */
static inline struct code library_section(const struct library *library, const char *name)
{
    const Elf64_Ehdr *header = (const void *)library->file;
    const Elf64_Shdr *sections = (const void *)(library->file + header->e_shoff);
    const char *names = (const char *)library->file + sections[header->e_shstrndx].sh_offset;
    for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
        if (strcmp(names + each->sh_name, name) == 0)
            return (struct code){each->sh_addr, library->file + each->sh_offset, each->sh_size};
    }
    fail_msg("there is no section %s", name);
    return (struct code){0};
}
