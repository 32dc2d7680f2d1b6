#include "cli/modes.h"

#include <string.h>

const struct mode_spec MODES[MODE_COUNT] = {
    [MODE_PROFILE] = {NULL, "-p PID", "See cmemprof-attach --help.", "Leave it out."},
    [MODE_INSPECT] = {"inspect", "-p PID", "See cmemprof-attach inspect --help.",
                      "Leave it out: inspect reads the heap once, and samples no calls. To "
                      "profile, leave out the word inspect."},
    [MODE_STACKS] = {"stacks", "-p PID", "See cmemprof-attach stacks --help.",
                     "Leave it out: stacks reads the threads once, and nothing of the heap."},
    [MODE_REPORT] = {"report", "FILE", "See cmemprof-attach report --help.",
                     "Leave it out: report only reads saved profiles. Give it to the run that "
                     "saves one."},
};

enum mode mode_of_word(const char *word)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        if (MODES[mode].word && strcmp(MODES[mode].word, word) == 0)
            return mode;
    }
    return MODE_PROFILE;
}
