/* A stand-in for /proc in a temporary directory. Tests need not be root, so every file belongs
 * to whoever runs them: a task looks dumpable only if its uid is getuid(). */
#pragma once

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/failure.h" /* before cmocka makes fail a macro */
#include "tests/unit/unit.h"

struct fake_task {
    pid_t pid, tid; /* tid 0 is the main thread */
    const char *name;
    char state; /* 0 is sleeping */
    pid_t tracer;
    uid_t uid;
    gid_t gid;
    uint64_t capabilities;
    unsigned flags;
    int seccomp;
    bool without_memory; /* hides whether it is dumpable */
};

static inline int fake_proc_create(void **state)
{
    *state = xstring("/tmp/cmemprof-proc-XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

static inline int fake_proc_remove_one(const char *path, const struct stat *status, int type,
                                       struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static inline int fake_proc_destroy(void **state)
{
    int result = nftw(*state, fake_proc_remove_one, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

static inline void fake_file(const char *directory, const char *name, const char *text)
{
    char *path = xformat("%s/%s", directory, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        assert_true(mkdir(path, 0700) == 0 || errno == EEXIST);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    free(path);
}

/* Takes `directory` over. */
static inline void fake_task_at(char *directory, struct fake_task task)
{
    const char *name = task.name ? task.name : "program";
    char *status = xformat("Name:\t%s\nState:\t%c\nTgid:\t%d\nPPid:\t1\nTracerPid:\t%d\n"
                           "Uid:\t%u\t%u\t%u\t0\nGid:\t%u\t%u\t%u\t0\n%s"
                           "CapPrm:\t%016lx\nCapEff:\t%016lx\nSeccomp:\t%d\n",
                           name, task.state ? task.state : 'S', task.pid, task.tracer, task.uid,
                           task.uid, task.uid, task.gid, task.gid, task.gid,
                           task.without_memory ? "" : "VmSize:\t1 kB\n", task.capabilities,
                           task.capabilities, task.seccomp);
    char *stat = xformat("%d (%s) S 1 0 0 0 -1 %u 0 0\n", task.pid, name, task.flags);
    fake_file(directory, "status", status);
    fake_file(directory, "stat", stat);
    free(status);
    free(stat);
    free(directory);
}

static inline void fake_task(const char *proc, struct fake_task task)
{
    pid_t tid = task.tid ? task.tid : task.pid;
    fake_task_at(xformat("%s/%d", proc, tid), task);
    fake_task_at(xformat("%s/%d/task/%d", proc, task.pid, tid), task);
}

static inline void fake_self(const char *proc, struct fake_task task)
{
    fake_task(proc, task);
    fake_task_at(xformat("%s/self", proc), task);
}
