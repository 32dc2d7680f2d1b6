/* A program with a leak, for trying the profiler on. It ends by itself after ten minutes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define LIFETIME_SECONDS 600
#define SESSION_BYTES (64 * 1024)
#define REPLY_BYTES (256 * 1024)

/* Blocks pass through here so that the compiler cannot drop their allocation. */
static void *volatile latest;

/* The leak: nobody frees a session. */
static __attribute__((noinline)) void open_session(void)
{
    latest = malloc(SESSION_BYTES);
}

/* Allocates more, but gives it all back: this shows in alloc_space, and not in inuse_space. */
static __attribute__((noinline)) void send_reply(void)
{
    latest = malloc(REPLY_BYTES);
    free(latest);
}

static __attribute__((noinline)) void handle_request(void)
{
    open_session();
    send_reply();
    usleep(10 * 1000);
}

int main(void)
{
    /* Under Yama's ptrace_scope 1, only root and our ancestors could attach otherwise. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    alarm(LIFETIME_SECONDS);
    puts("ready");
    fflush(stdout);
    for (;;)
        handle_request();
}
