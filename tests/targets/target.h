/* Helpers for the programs that the end-to-end tests profile. None of them allocates.
 *
 * To "say" is to print a line on stdout. A target says "ready". For each line on its stdin it then
 * does one round of work and says "done". It exits with status 0 at the end of its input. */
#ifndef TESTS_TARGETS_TARGET_H
#define TESTS_TARGETS_TARGET_H

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

/* A function that keeps its own frame and name: it is neither inlined, cloned nor merged. */
#if __has_attribute(noipa)
#define NOINLINE __attribute__((noipa))
#else
#define NOINLINE __attribute__((noinline))
#endif

#define PAGE getpagesize()

#define STRINGIFY_TOKENS(tokens) #tokens
#define STRINGIFY(macro) STRINGIFY_TOKENS(macro)

/* Ends the target with status 1 unless the condition holds. */
#define CHECK(condition) check(condition, __FILE__ ":" STRINGIFY(__LINE__) ": failed: " #condition)

/* Writes the line in one system call, so that the lines of several threads do not mix. */
static inline void write_line(int descriptor, const char *text)
{
    struct iovec parts[] = {{(void *)text, strlen(text)}, {(void *)"\n", 1}};

    if (writev(descriptor, parts, 2) < 0)
        _exit(1);
}

static inline void check(bool holds, const char *complaint)
{
    if (!holds) {
        write_line(STDERR_FILENO, complaint);
        _exit(1);
    }
}

static inline void say(const char *line)
{
    write_line(STDOUT_FILENO, line);
}

/* Reads a line of stdin without its newline. Returns false at the end of the input. */
static inline bool read_line(char *line, size_t capacity)
{
    size_t length = 0;

    for (;;) {
        char byte;
        ssize_t count = read(STDIN_FILENO, &byte, 1);

        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0 || byte == '\n') {
            line[length] = '\0';
            return count > 0;
        }
        if (length + 1 < capacity)
            line[length++] = byte;
    }
}

static inline bool wait_for_line(void)
{
    char ignored[1];

    return read_line(ignored, sizeof ignored);
}

/* That size, or the least that a thread's stack may have, which is 128 KiB on aarch64. */
static inline size_t thread_stack(size_t size)
{
    return size < (size_t)PTHREAD_STACK_MIN ? (size_t)PTHREAD_STACK_MIN : size;
}

/* Uses a result, so that the call which gave it is neither dropped nor made a tail call. */
static inline void *keep(void *pointer)
{
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

#endif
