/* --help */
#include <string.h>

#include "cli/specs.h"

static void print_option(FILE *stream, const struct option_spec *spec)
{
    enum {
        HELP_COLUMN = 30
    };
    int column =
        spec->letter ? fprintf(stream, "  -%c, ", spec->letter) : fprintf(stream, "      ");
    column += fprintf(stream, "--%s %s", spec->name, spec->value ? spec->value : "");
    for (const char *line = spec->help; *line; column = 0) {
        int length = (int)strcspn(line, "\n");
        fprintf(stream, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
        line += length + (line[length] == '\n');
    }
}

void options_print_help(FILE *stream)
{
    fputs("Usage: cmemprof-attach -p PID [OPTION]...\n"
          "       cmemprof-attach -p PID [OPTION]... -- COMMAND [ARGUMENT]...\n"
          "       cmemprof-attach [OPTION]... -- COMMAND [ARGUMENT]...\n"
          "\n"
          "Writes a heap profile of a running process. Stops after the duration, on\n"
          "Ctrl-C, or when the process or COMMAND ends. With -p, COMMAND (a load generator,\n"
          "a test) starts once all is ready, and is not itself profiled. Without -p,\n"
          "COMMAND and its children are profiled from their first allocation. If profiling\n"
          "ends first, COMMAND runs on, and is waited for.\n"
          "\n"
          "Options:\n",
          stream);
    for (size_t i = 0; i < SPEC_COUNT; i++)
        print_option(stream, &SPECS[i]);
    fputs("\nSample types:\n", stream);
    for (size_t i = 0; i < SAMPLE_TYPE_COUNT; i++)
        fprintf(stream, "  %s\n", SAMPLE_TYPES[i].name);
    fputs("\n"
          "Exit status, the first that applies:\n"
          "  2  wrong usage\n"
          "  1  profiling failed (125 with a COMMAND)\n"
          "  4  the process of -p was killed by a signal; the profile was written\n"
          "  N  COMMAND failed with status N\n"
          "  3  a budget was exceeded\n"
          "  0  a profile was written\n"
          "\n"
          "Example:\n"
          "  cmemprof-attach -p 4312 -d 30s -o heap.pb.gz\n"
          "  go tool pprof -top heap.pb.gz\n",
          stream);
}
