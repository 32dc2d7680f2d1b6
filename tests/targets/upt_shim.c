/* Preloaded into the tracer, this stands between it and libunwind-ptrace. UPT_BREAK says how:
 *
 *   unset              Each time that the tracer starts to unwind a stopped thread, the shim first
 *                      unwinds it with nothing but the stock accessors, and prints
 *                      "upt_shim: stack PC..." on stderr.
 *   memory, registers  That accessor always fails.
 *   kill               The thread gets SIGKILL just before its stack is read.
 *
 * A write through either accessor would change the target, so it aborts the tracer. */
#include <dlfcn.h>
#include <libunwind-ptrace.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "target.h"

#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

static pid_t unwound_tid;

static bool is_broken(const char *accessor)
{
    const char *broken = getenv("UPT_BREAK");

    return broken && strcmp(broken, accessor) == 0;
}

/* The line gets one write, because another thread of the tracer writes to stderr too. */
static void print_stock_stack(pid_t tid)
{
    unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);
    void *thread = REAL(_UPT_create)(tid);
    unw_cursor_t cursor;
    char text[PIPE_BUF - 1];
    FILE *line = fmemopen(text, sizeof text, "w");

    CHECK(line && space && thread && unw_init_remote(&cursor, space, thread) == 0);
    fprintf(line, "upt_shim: stack");
    do {
        unw_word_t pc;

        CHECK(unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0);
        fprintf(line, " %#lx", (unsigned long)pc);
    } while (unw_step(&cursor) > 0);
    CHECK(fclose(line) == 0);
    write_line(STDERR_FILENO, text);
    _UPT_destroy(thread);
    unw_destroy_addr_space(space);
}

void *_UPT_create(pid_t tid)
{
    if (!getenv("UPT_BREAK"))
        print_stock_stack(tid);
    unwound_tid = tid;
    return REAL(_UPT_create)(tid);
}

int _UPT_access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                    void *thread)
{
    CHECK(!write);
    if (is_broken("kill"))
        kill(unwound_tid, SIGKILL);
    return is_broken("memory") ? -UNW_EINVAL
                               : REAL(_UPT_access_mem)(space, address, value, write, thread);
}

int _UPT_access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                    void *thread)
{
    CHECK(!write);
    return is_broken("registers") ? -UNW_EBADREG
                                  : REAL(_UPT_access_reg)(space, number, value, write, thread);
}
