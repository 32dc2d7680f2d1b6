/* --help */
#include <string.h>

#include "cli/specs.h"

static const struct {
    const char *before, *after;
} TEXTS[] = {
    [MODE_PROFILE] =
        {
            "Usage: cmemprof-attach -p PID [OPTION]...\n"
            "       cmemprof-attach -p PID [OPTION]... -- COMMAND [ARGUMENT]...\n"
            "       cmemprof-attach [OPTION]... -- COMMAND [ARGUMENT]...\n"
            "       cmemprof-attach inspect -p PID|--core FILE [OPTION]...\n"
            "       cmemprof-attach stacks -p PID|--core FILE [OPTION]...\n"
            "       cmemprof-attach report FILE... [OPTION]...\n"
            "\n"
            "Writes a heap profile of a running process. Stops after the duration, on\n"
            "Ctrl-C, or when the process or COMMAND ends. With -p, COMMAND (a load generator,\n"
            "a test) starts once all is ready, and is not itself profiled. Without -p,\n"
            "COMMAND and its children are profiled from their first allocation. If profiling\n"
            "ends first, COMMAND runs on, and is waited for.\n"
            "\n"
            "inspect says what a process holds now, stacks where its threads are, and report\n"
            "reads saved profiles. Each has its own --help.\n",
            "Exit status, the first that applies:\n"
            "  2  wrong usage\n"
            "  1  profiling failed (125 with a COMMAND)\n"
            "124  the --timeout passed\n"
            "  4  the process of -p was killed by a signal; the profile was written\n"
            "  N  COMMAND failed with status N\n"
            "  3  a budget was exceeded\n"
            "  0  a profile was written\n"
            "\n"
            "Example:\n"
            "  cmemprof-attach -p 4312 -d 30s -o heap.pb.gz\n"
            "  go tool pprof -top heap.pb.gz\n",
        },
    [MODE_INSPECT] =
        {
            "Usage: cmemprof-attach inspect -p PID [OPTION]...\n"
            "       cmemprof-attach inspect --core FILE [--exe FILE] [OPTION]...\n"
            "\n"
            "Says what a process's memory consists of, and which variables hold its heap,\n"
            "however long ago it was allocated. It only reads, and stops the process only\n"
            "for --leaks or --pause. The report goes to stdout. Ctrl-C gives what is known.\n",
            "Exit status, the first that applies:\n"
            "  2  wrong usage\n"
            "  1  nothing could be read\n"
            "  3  a budget was exceeded\n"
            "  0  the report was printed\n"
            "\n"
            "Example:\n"
            "  cmemprof-attach inspect -p 4312 --leaks -o holders.html\n",
        },
    [MODE_STACKS] =
        {
            "Usage: cmemprof-attach stacks -p PID [OPTION]...\n"
            "       cmemprof-attach stacks --core FILE [--exe FILE] [OPTION]...\n"
            "\n"
            "Prints every thread's name, state and stack, with equal stacks grouped. For a\n"
            "thread that waits on a mutex it names the owner, and it points out deadlocks.\n"
            "The process is stopped once, briefly. The report goes to stdout.\n",
            "Exit status, the first that applies:\n"
            "  2  wrong usage\n"
            "  1  nothing could be read\n"
            "  0  the report was printed\n"
            "\n"
            "Example:\n"
            "  cmemprof-attach stacks -p 4312\n",
        },
    [MODE_REPORT] =
        {
            "Usage: cmemprof-attach report FILE... [OPTION]...\n"
            "\n"
            "Reads saved pprof files, of this tool or of Go, and merges them. It names\n"
            "stripped frames from --debug-dir or --debuginfod. The report goes to stdout.\n",
            "Exit status, the first that applies:\n"
            "  2  wrong usage\n"
            "  1  a file could not be read or written\n"
            "  3  a budget was exceeded\n"
            "  0  the report was printed\n"
            "\n"
            "Example:\n"
            "  cmemprof-attach report new.pb.gz --baseline main.pb.gz -o change.html\n",
        },
};

static void print_option(FILE *stream, const struct option_spec *spec, const char *help)
{
    enum {
        HELP_COLUMN = 30
    };
    int column =
        spec->letter ? fprintf(stream, "  -%c, ", spec->letter) : fprintf(stream, "      ");
    column += fprintf(stream, "--%s %s", spec->name, spec->value ? spec->value : "");
    if (column >= HELP_COLUMN) {
        fputc('\n', stream);
        column = 0;
    }
    for (const char *line = help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

static void print_types(enum mode mode, FILE *stream)
{
    fputs("\nSample types:\n", stream);
    for (enum sample_type_id id = 0; id < SAMPLE_TYPE_COUNT; id++) {
        if (specs_has_type(mode, id))
            fprintf(stream, "  %s\n", SAMPLE_TYPES[id].name);
    }
}

void options_print_help(enum mode mode, FILE *stream)
{
    fprintf(stream, "%s\nOptions:\n", TEXTS[mode].before);
    for (const struct option_spec *spec = SPECS; spec < SPECS + SPEC_COUNT; spec++) {
        if (spec_applies(spec, mode))
            print_option(stream, spec, spec->help_in[mode] ? spec->help_in[mode] : spec->help);
    }
    if (mode != MODE_STACKS)
        print_types(mode, stream);
    fprintf(stream, "\n%s", TEXTS[mode].after);
}
