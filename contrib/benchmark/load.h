/* What the benchmark's loads share. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define IDLE_STACK_SIZE (64 << 10)

/* In nanoseconds. */
static inline uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline void *idle(void *unused)
{
    for (;;)
        pause();
    return unused;
}

static inline void start_idle_threads(size_t count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, IDLE_STACK_SIZE);
    for (pthread_t thread; count > 0; count--) {
        if (pthread_create(&thread, &attributes, idle, NULL)) {
            fputs("cannot start that many threads: see ulimit -u and kernel.pid_max\n", stderr);
            exit(1);
        }
    }
    pthread_attr_destroy(&attributes);
}
