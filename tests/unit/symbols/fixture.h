/* Builds small ELF files in a temporary directory, which $OUT names in commands. */
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/vec.h"
#include "symbols/elf/elf_file.h"

/* Included last, because cmocka's macro fail() would clash with our function of that name. */
#include "tests/unit/unit.h"

#define FIXTURES TESTS_DIR "/unit/symbols/fixtures"

#define SYMBOLS_LIBRARY "gcc -shared -nostdlib symbols.s -Wl,--version-script=symbols.map"

static inline int fixture_set_up(void **state)
{
    (void)state;
    char directory[] = P_tmpdir "/cmemprof-symbols-XXXXXX";
    return !mkdtemp(directory) || setenv("OUT", directory, 1) || chdir(directory);
}

static inline int fixture_tear_down(void **state)
{
    (void)state;
    return system("rm -r \"$OUT\"");
}

static inline void fixture_run(const char *command)
{
    if (system(command) != 0)
        fail_msg("failed: %s", command);
}

/* Compiles a fixture to $OUT/built. The compiler runs in the fixtures' directory, so it sees
 * relative paths. */
static inline void fixture_build(const char *compile)
{
    char *command = xformat("rm -f built && cd -P '%s' && %s -o \"$OUT/built\"", FIXTURES, compile);
    fixture_run(command);
    free(command);
}

static inline struct elf_file *fixture_open(const char *path)
{
    struct elf_file *file;
    struct failure why;
    if (elf_file_open(open(path, O_RDONLY), &file, &why) < 0)
        fail_msg("%s: %s", path, why.cause);
    return file;
}

static inline uint8_t *fixture_read(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY);
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    *size = (size_t)status.st_size;
    uint8_t *bytes = xzalloc(1, *size + 1);
    assert_int_equal(read(fd, bytes, *size), *size);
    close(fd);
    return bytes;
}

/* Runs the built program.c, and returns the address that it prints: that of its call to sink(). */
static inline uint64_t fixture_call_address(void)
{
    fixture_run("./built > address");
    size_t size;
    char *text = (char *)fixture_read("address", &size);
    uint64_t address = strtoull(text, NULL, 16);
    free(text);
    return address;
}

static inline struct elf_symbol fixture_function(struct elf_file *file, const char *name)
{
    struct elf_symbol symbol;
    elf_file_find_functions(file, &name, 1, &symbol);
    return symbol;
}
