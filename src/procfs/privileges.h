/* A program gains no privileges from an exec while a tracer without CAP_SYS_PTRACE is attached. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

/* Whether the process has just run a set-uid or set-gid program, or one with file capabilities, and
 * has not got what it would have got untraced. */
bool privileges_were_withheld(pid_t pid);
