/* The tracing loop sleeps until a SIGCHLD, so that is how other threads wake it. */
#pragma once

#include <signal.h>
#include <unistd.h>

static inline void wake_main_loop(void)
{
    kill(getpid(), SIGCHLD);
}
