/* Where, and in which threads, to read the files that go with a module: the module's own, its debug
 * files, or its perf map. Any thread may open files through an origin. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "base/vec.h"
#include "base/worker.h"

/* Where to search for debug files, besides the standard locations. */
struct debug_search {
    VEC(const char *) directories;
    bool debuginfod;
};

/* The workers that keep slow files from the tracing thread. While they are NULL, it does their jobs
 * itself. */
struct background {
    struct worker *reader, *downloader;
};

struct origin {
    const struct debug_search *search;
    const struct background *background;

    /* The process's root directory. The fields are unused if that is ours too. */
    bool is_ours;
    char *path; /* "/" for the root of a mount namespace; otherwise the process is in a chroot */
    dev_t device;
    ino_t inode;
    pthread_mutex_t lock; /* for `root` */
    int root;             /* -1 after origin_close() */
};

/* As files_open_regular(), in the process's root. */
int origin_open_file(struct origin *origin, const char *path);

/* Closes the root directory, which keeps its file system busy. From then on it is looked for at its
 * path. */
void origin_close(struct origin *origin);
bool origin_is_closed(struct origin *origin);
