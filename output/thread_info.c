#include "output/thread_info.h"

const char *run_state_name(enum run_state state)
{
    static const char *const NAMES[RUN_STATE_COUNT] = {
        [RUN_STATE_UNKNOWN] = "unknown",   [RUN_STATE_RUNNING] = "running",
        [RUN_STATE_SLEEPING] = "sleeping", [RUN_STATE_UNINTERRUPTIBLE] = "uninterruptible",
        [RUN_STATE_STOPPED] = "stopped",   [RUN_STATE_EXITED] = "exited",
    };
    return NAMES[(unsigned)state < RUN_STATE_COUNT ? state : RUN_STATE_UNKNOWN];
}

enum run_state run_state_of_letter(char letter)
{
    switch (letter) {
    case 'R':
        return RUN_STATE_RUNNING;
    case 'S':
    case 'I':
        return RUN_STATE_SLEEPING;
    case 'D':
        return RUN_STATE_UNINTERRUPTIBLE;
    case 'T':
        return RUN_STATE_STOPPED;
    case 'Z':
    case 'X':
        return RUN_STATE_EXITED;
    default:
        return RUN_STATE_UNKNOWN;
    }
}
