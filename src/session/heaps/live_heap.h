/* Reads the heap of a running process that we are not tracing, with the stops that --leaks and
 * --pause need. */
#pragma once

#include "inspect/survey.h"
#include "ptrace/pause.h"

/* Its maker sets all but the last four fields. */
struct live_heap {
    pid_t pid;
    struct reader *reader;
    const char *allocator;
    const module_list *modules;
    const sampled_block_list *samples; /* or NULL */
    bool checks_leaks;

    struct pause *pause;          /* between live_heap_pause() and live_heap_resume() */
    bool pauses_again;            /* for the next pass */
    thread_state_list threads;    /* as that pause found them */
    struct pause_outcome outcome; /* of all the stops */
};

/* Keeps the process stopped until live_heap_resume(). After a failure it runs. */
MUST_CHECK int live_heap_pause(struct live_heap *heap, struct failure *why);

/* Does nothing unless the process is paused. */
void live_heap_resume(struct live_heap *heap);

/* Replaces `account`, unless the process is gone. A paused process is resumed as soon as it has
 * been read. */
struct heap_findings *live_heap_survey(struct live_heap *heap, struct progress *progress,
                                       struct memory_account *account);
