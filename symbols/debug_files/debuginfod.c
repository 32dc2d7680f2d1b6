#include "symbols/debug_files/debuginfod.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/worker.h"

#define PROGRAM "debuginfod-find"
#define STOP_CHECK_MS 20

/* The program prints only when it is done. Returns false if our worker is destroyed before that. */
static bool await_output(int pipe)
{
    while (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, STOP_CHECK_MS) <= 0) {
        if (worker_is_stopping())
            return false;
    }
    return true;
}

/* Runs debuginfod-find and captures its standard output. Its exit status is ignored, because the
 * tracing loop may reap the child first. */
static int run(char *const *words, char *output, size_t capacity)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int error = posix_spawnp(&pid, PROGRAM, &files, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);

    if (!error && !await_output(ends[0]))
        kill(pid, SIGKILL);
    size_t size = 0;
    for (ssize_t count; (count = read(ends[0], output + size, capacity - 1 - size)) > 0;)
        size += (size_t)count;
    output[size] = '\0';
    close(ends[0]);
    if (!error)
        waitpid(pid, NULL, 0);
    return -error;
}

int debuginfod_check(struct failure *why)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    char output[256];
    if (!servers || !servers[0])
        return remedy(why, fail(why, EINVAL, "DEBUGINFOD_URLS is not set"),
                      "Set it to your distribution's or your own server, as an http or https URL.");
    if (run((char *[]){PROGRAM, "--version", NULL}, output, sizeof output) < 0)
        return remedy(why, fail(why, ENOENT, "there is no " PROGRAM " in PATH"),
                      "Install the package debuginfod.");
    return 0;
}

char *debuginfod_fetch(const char *build_id)
{
    char path[PATH_MAX];
    log_debug("asking debuginfod for %s", build_id);
    if (run((char *[]){PROGRAM, "debuginfo", (char *)build_id, NULL}, path, sizeof path) < 0)
        return NULL;
    path[strcspn(path, "\n")] = '\0';
    return path[0] ? xstring(path) : NULL;
}
