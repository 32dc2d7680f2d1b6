/* For each line, leaks through the functions that it names. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "target.h"

#define MEBIBYTE (1 << 20)

/* An allocator whose exported function has a telling name. */
static NOINLINE void *get_from_system(size_t size)
{
    return keep(malloc(size));
}

NOINLINE void *context_alloc(size_t size)
{
    return keep(get_from_system(size));
}

NOINLINE void open_session(void)
{
    keep(context_alloc(32 * MEBIBYTE)); /* line of open_session */
}

NOINLINE void parse_query(void)
{
    keep(context_alloc(16 * MEBIBYTE)); /* line of parse_query */
}

/* One that only its use gives away. */
static NOINLINE void *obtain(size_t size)
{
    return keep(malloc(size));
}

/* A constructor has as many callers, but is a site. */
static NOINLINE void *make_node(void)
{
    return keep(malloc(8 * MEBIBYTE));
}

#define USER(name, mebibytes)                                                                      \
    static NOINLINE void name(void)                                                                \
    {                                                                                              \
        keep(obtain((mebibytes)*MEBIBYTE));                                                        \
        keep(make_node());                                                                         \
    }

USER(first_user, 64)
USER(second_user, 32)
USER(third_user, 16)

/* The stacks of `repeated` differ only in their addresses. */
static NOINLINE void repeated(void)
{
    keep(malloc(1000));
}

static NOINLINE void single(void)
{
    keep(malloc(500));
}

#define THRICE(call) call, call, call

static NOINLINE void *repeat(void *result)
{
    THRICE(THRICE(THRICE(repeated())));
    return keep(result);
}

static void *repeat_under_name(void *name)
{
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    return repeat(NULL);
}

static NOINLINE void run_thread(char *name)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, repeat_under_name, name) == 0); /* line of run_thread */
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *fill_stack(void *barrier)
{
    char bytes[MEBIBYTE];
    keep(memset(bytes, 1, sizeof bytes));
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

/* The thread never ends, so its stack stays in RAM. */
static NOINLINE void leave_thread(void)
{
    static pthread_barrier_t filled;
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_barrier_init(&filled, NULL, 2) == 0 && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, 2 * MEBIBYTE) == 0);
    CHECK(pthread_create(&thread, &attributes, fill_stack, &filled) == 0);
    pthread_barrier_wait(&filled);
}

static NOINLINE void copy_name(void)
{
    keep(strdup("name")); /* line of copy_name */
}

static NOINLINE void format_name(void)
{
    char *text;
    CHECK(asprintf(&text, "%0100d", 1) == 100); /* line of format_name */
}

static NOINLINE void read_name(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = fopen("/proc/self/comm", "r");
    CHECK(file && getline(&text, &size, file) > 0); /* line of read_name */
    CHECK(fclose(file) == 0);
}

int main(void)
{
    char line[16];

    for (say("ready"); read_line(line, sizeof line); say("done")) {
        if (strcmp(line, "named") == 0) {
            open_session();
            parse_query();
        } else if (strcmp(line, "shared") == 0) {
            first_user();
            second_user();
            third_user();
        } else if (strcmp(line, "alike") == 0) {
            single();
            repeat(NULL);
        } else if (strcmp(line, "threads") == 0) {
            run_thread("reader");
            run_thread("writer");
        } else if (strcmp(line, "stack") == 0) {
            leave_thread();
        } else {
            copy_name();
            format_name();
            read_name();
        }
    }
    return 0;
}
