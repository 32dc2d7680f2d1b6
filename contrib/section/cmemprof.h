/* Profiles one section of a program, from the program's own code:
 *
 *     if (cmemprof_start(1) < 0)
 *         fprintf(stderr, "%s\n", cmemprof_error());
 *     work();
 *     if (cmemprof_stop("work.pb.gz") < 0)
 *         fprintf(stderr, "%s\n", cmemprof_error());
 *
 * It runs cmemprof-attach against the calling process: the program that $CMEMPROF_ATTACH names, or
 * else the one on the PATH. Include it in any number of C and C++ files; there is nothing to link.
 * It needs glibc 2.34 and /bin/sh. docs/sections.md has the details. */
#ifndef CMEMPROF_H
#define CMEMPROF_H

#if !defined _FEATURES_H && !defined _DEFAULT_SOURCE
#define _DEFAULT_SOURCE 1
#endif

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef __USE_MISC
#error "cmemprof.h needs glibc's extensions: include it first, or compile with -D_DEFAULT_SOURCE"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Starts to profile every thread of this process, and returns once the breakpoints are armed.
 * `rate` is the mean number of bytes between samples: 1 records every call, and 0 is automatic.
 *
 * Returns 0, or -1 with errno set: EBUSY if a section is open, ENOENT if the profiler was not
 * found, and EIO if it failed or refused. */
static inline int cmemprof_start(size_t rate);

/* Ends the section, and returns once its profile is written. `path` is as for the profiler's -o, so
 * its extension picks the format. Any thread may call it. The section ends even if that fails.
 *
 * Returns 0, or -1 with errno set: EINVAL if this process has no open section, and EIO if the
 * profiler failed or could not write the file. */
static inline int cmemprof_stop(const char *path);

/* The cause of this thread's last failure, and its remedy. */
static inline const char *cmemprof_error(void);

/* ---- The rest is private.
 *
 * A section is one run of `cmemprof-attach -p PID -o - -- COMMAND`, with a memfd as its stdout.
 * COMMAND starts once the breakpoints are armed, says so on a socket, and exits when that is shut
 * down, which ends the run. `cmemprof-attach report` then converts the memfd to the file. Nothing
 * here allocates while the breakpoints are armed.
 *
 * A shell runs the profiler and sends its exit status on the socket, because waitpid() cannot get
 * it if the program ignores SIGCHLD or reaps every child. */

#ifndef __USE_GNU /* without _GNU_SOURCE, glibc does not declare these */
extern char **environ;
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int from);
#endif

#define CMEMPROF_RUN_                                                                              \
    "unset LD_PRELOAD; \"${CMEMPROF_ATTACH:-cmemprof-attach}\" \"$@\"; echo $? >&3"

/* The shell is orphaned, so that the program's wait() does not wait for it. It sends its pid, and
 * waits until Yama has been told to allow its descendants. */
#define CMEMPROF_RUN_ORPHANED_ "{ read -r go <&3 || exit; " CMEMPROF_RUN_ "; } & echo $! >&3"

#define CMEMPROF_COMMAND_ "echo 256 >&3; read -r end <&3; exit 0"

enum {
    CMEMPROF_NO_REPLY_ = -1,
    CMEMPROF_NOT_FOUND_ = 127,
    CMEMPROF_ARMED_ = 256, /* what COMMAND sends; no exit status is this high */
    CMEMPROF_SOCKET_ = 3,  /* the socket's descriptor in the shell */
    CMEMPROF_ERROR_SIZE_ = 1024
};

/* A descriptor with its file's identity, since the program may close it and reuse the number. All
 * zeros is none. */
struct cmemprof_file_ {
    int fd;
    dev_t device;
    ino_t inode;
};

struct cmemprof_state_ {
    pid_t caller; /* the process that is inside a call, or 0. A fork does not inherit this lock. */
    pid_t owner;  /* the process whose section is open, or 0 */
    pid_t group;  /* the process group of the last shell, and of all that it started */
    struct cmemprof_file_ socket, profile, messages;
};

/* Weak, so that all source files share them. */
extern struct cmemprof_state_ cmemprof_shared_;
extern __thread char cmemprof_error_[CMEMPROF_ERROR_SIZE_];
/* NOLINTBEGIN(misc-definitions-in-headers) */
__attribute__((weak, visibility("default"))) struct cmemprof_state_ cmemprof_shared_;
__attribute__((weak, visibility("default"))) __thread char cmemprof_error_[CMEMPROF_ERROR_SIZE_];
/* NOLINTEND(misc-definitions-in-headers) */

/* The functions below return 0 or an errno. */
static inline int cmemprof_fail_(int error, const char *text)
{
    snprintf(cmemprof_error_, sizeof cmemprof_error_, "%s", text);
    return error;
}

static inline int cmemprof_fail_to_run_(int error)
{
    snprintf(cmemprof_error_, sizeof cmemprof_error_, "cannot run cmemprof-attach by /bin/sh: %s",
             strerror(error));
    return error;
}

/* Takes over `fd`, which is -1 after a failed call. Moves it clear of the numbers that the shell
 * gets, which are free here if the program has closed its standard streams. */
static inline int cmemprof_adopt_(struct cmemprof_file_ *file, int fd)
{
    struct stat status;
    if (fd < 0)
        return cmemprof_fail_to_run_(errno);
    int moved = fstat(fd, &status) < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, CMEMPROF_SOCKET_ + 1);
    int error = errno;
    close(fd);
    if (moved < 0)
        return cmemprof_fail_to_run_(error);
    file->fd = moved;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return 0;
}

static inline int cmemprof_create_memfd_(struct cmemprof_file_ *file)
{
    return cmemprof_adopt_(file, (int)syscall(SYS_memfd_create, "cmemprof-section", MFD_CLOEXEC));
}

static inline int cmemprof_is_open_(const struct cmemprof_file_ *file)
{
    struct stat status;
    return file->fd && fstat(file->fd, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

static inline void cmemprof_close_(struct cmemprof_file_ *file)
{
    if (cmemprof_is_open_(file))
        close(file->fd);
    file->fd = 0;
}

static inline void cmemprof_reset_(struct cmemprof_state_ *state)
{
    cmemprof_close_(&state->socket);
    cmemprof_close_(&state->profile);
    cmemprof_close_(&state->messages);
    state->owner = 0;
}

/* The number on the socket's next line, or CMEMPROF_NO_REPLY_. */
static inline int cmemprof_receive_(const struct cmemprof_state_ *state)
{
    for (int number = 0;;) {
        char digit;
        ssize_t count = recv(state->socket.fd, &digit, 1, 0);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            return CMEMPROF_NO_REPLY_;
        if (digit == '\n')
            return number;
        number = 10 * number + (digit - '0');
    }
}

/* `which` is as for waitpid(). It does not matter if there is no such child, or the program has
 * reaped it. */
static inline void cmemprof_reap_(pid_t which)
{
    while (waitpid(which, NULL, 0) > 0 || errno == EINTR) {
    }
}

/* `fds` become the descriptors 0 to 3, with /dev/null for a -1, and all others are closed. The
 * process gets default signals, and a process group of its own, which Ctrl-C does not reach. */
static inline int cmemprof_spawn_(pid_t *pid, const char *const *words, const int *fds)
{
    char *const *arguments;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    memcpy(&arguments, &words, sizeof arguments); /* drops the const without a warning */

    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    int error = 0;
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= CMEMPROF_SOCKET_ && !error; fd++)
        error = fds[fd] < 0 ? posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0)
                            : posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, CMEMPROF_SOCKET_ + 1);
    if (!error)
        error = posix_spawn(pid, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error ? cmemprof_fail_to_run_(error) : 0;
}

/* Runs the shell with a new socket and a new file for its stderr, and waits for it to exit. */
static inline int cmemprof_run_shell_(struct cmemprof_state_ *state, const char *const *words,
                                      int input, int output)
{
    struct cmemprof_file_ far_end = {0, 0, 0};
    int ends[2];
    cmemprof_close_(&state->socket);
    cmemprof_close_(&state->messages);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return cmemprof_fail_to_run_(errno);
    int error = cmemprof_adopt_(&state->socket, ends[0]);
    int far_error = cmemprof_adopt_(&far_end, ends[1]);
    if (!error)
        error = far_error ? far_error : cmemprof_create_memfd_(&state->messages);
    if (!error) {
        const int fds[] = {input, output, state->messages.fd, far_end.fd};
        error = cmemprof_spawn_(&state->group, words, fds);
    }
    cmemprof_close_(&far_end);
    if (!error)
        cmemprof_reap_(state->group);
    return error;
}

/* Makes an error of the profiler's exit status and its last messages. */
static inline int cmemprof_explain_(const struct cmemprof_state_ *state, int status)
{
    if (status == CMEMPROF_NOT_FOUND_)
        return cmemprof_fail_(ENOENT, "cmemprof-attach was not found\n"
                                      "  Put it on the PATH, or set CMEMPROF_ATTACH to its path.");
    const off_t most = CMEMPROF_ERROR_SIZE_ - 1, size = lseek(state->messages.fd, 0, SEEK_END);
    ssize_t count = pread(state->messages.fd, cmemprof_error_, CMEMPROF_ERROR_SIZE_ - 1,
                          size > most ? size - most : 0);
    if (count <= 0)
        return cmemprof_fail_(EIO, "cmemprof-attach was ended before it had written the profile");
    cmemprof_error_[count - (cmemprof_error_[count - 1] == '\n')] = '\0';
    return EIO;
}

static inline void cmemprof_print_warnings_(const struct cmemprof_state_ *state)
{
    char text[512];
    ssize_t count;
    for (off_t at = 0; (count = pread(state->messages.fd, text, sizeof text, at)) > 0;
         at += count) {
        if (write(STDERR_FILENO, text, (size_t)count) < 0)
            break;
    }
}

/* Makes COMMAND exit. close() would not, while a forked child has a copy of the socket. The orphans
 * are ours to reap if we are pid 1 or a subreaper. */
static inline void cmemprof_end_run_(const struct cmemprof_state_ *state)
{
    shutdown(state->socket.fd, SHUT_WR);
    cmemprof_reap_(-state->group);
}

static inline int cmemprof_attach_(struct cmemprof_state_ *state, size_t rate)
{
    char pid[24], bytes[24];
    snprintf(pid, sizeof pid, "%d", getpid());
    snprintf(bytes, sizeof bytes, "%zu", rate);
    /* clang-format off */
    const char *const words[] = {
        "sh", "-c", (CMEMPROF_RUN_ORPHANED_), "sh", "-q", "-p", pid, "-r", rate ? bytes : "auto",
        "-o", "-", "--", "/bin/sh", "-c", CMEMPROF_COMMAND_, NULL};
    /* clang-format on */
    int error = cmemprof_create_memfd_(&state->profile);
    if (!error)
        error = cmemprof_run_shell_(state, words, -1, state->profile.fd);
    if (error)
        return error;
    pid_t orphan = cmemprof_receive_(state);
    if (orphan <= 0)
        return cmemprof_explain_(state, CMEMPROF_NO_REPLY_);
    /* This fails where there is no Yama. The consent ends when the orphan exits. */
    prctl(PR_SET_PTRACER, (unsigned long)orphan, 0UL, 0UL, 0UL);
    send(state->socket.fd, "\n", 1, MSG_NOSIGNAL);
    int reply = cmemprof_receive_(state);
    if (reply == CMEMPROF_ARMED_)
        return 0;
    cmemprof_end_run_(state);
    return cmemprof_explain_(state, reply);
}

static inline int cmemprof_detach_(struct cmemprof_state_ *state)
{
    int status = CMEMPROF_NO_REPLY_;
    if (cmemprof_is_open_(&state->socket)) {
        cmemprof_end_run_(state);
        status = cmemprof_receive_(state);
    }
    if (!cmemprof_is_open_(&state->socket) || !cmemprof_is_open_(&state->profile) ||
        !cmemprof_is_open_(&state->messages))
        return cmemprof_fail_(EBADF, "the program has closed a descriptor of the section\n"
                                     "  Call cmemprof_start() after closing descriptors.");
    if (status != 0)
        return cmemprof_explain_(state, status);
    cmemprof_print_warnings_(state);
    return 0;
}

/* The descriptor of this process that a file name stands for, or -1. */
static inline int cmemprof_descriptor_of_(const char *file)
{
    if (strcmp(file, "-") == 0 || strcmp(file, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(file, "/dev/stderr") == 0)
        return STDERR_FILENO;
    if (strncmp(file, "/dev/fd/", 8) != 0 && strncmp(file, "/proc/self/fd/", 14) != 0)
        return -1;
    char *end;
    long fd = strtol(strstr(file, "/fd/") + 4, &end, 10);
    return *end || fd <= 0 || fd != (int)fd ? -1 : (int)fd;
}

/* The profiler has other descriptors than ours, so it gets one that `path` names as its stdout. */
static inline int cmemprof_convert_(struct cmemprof_state_ *state, const char *path)
{
    if (!path)
        return cmemprof_fail_(EINVAL, "the profile's path is NULL");
    const char *colon = strchr(path, ':'), *file = colon ? colon + 1 : path;
    char to_stdout[32];
    int output = file - path < 16 ? cmemprof_descriptor_of_(file) : -1;
    if (output >= 0) {
        snprintf(to_stdout, sizeof to_stdout, "%.*s-", (int)(file - path), path);
        path = to_stdout;
    }
    const char *const words[] = {"sh", "-c", CMEMPROF_RUN_, "sh", "report",
                                 "-q", "-o", path,          "-",  NULL};
    lseek(state->profile.fd, 0, SEEK_SET);
    int error = cmemprof_run_shell_(state, words, state->profile.fd, output);
    if (error)
        return error;
    int status = cmemprof_receive_(state);
    return status == 0 ? 0 : cmemprof_explain_(state, status);
}

static inline int cmemprof_open_section_(struct cmemprof_state_ *state, size_t rate)
{
    if (state->owner == getpid())
        return cmemprof_fail_(EBUSY, "a section is open already\n  Call cmemprof_stop() first.");
    if (getauxval(AT_SECURE))
        return cmemprof_fail_(EPERM,
                              "a set-uid program cannot trust its PATH to find the profiler\n"
                              "  Attach from outside, with sudo cmemprof-attach -p PID.");
    cmemprof_reset_(state); /* a forked child has its parent's */
    int error = cmemprof_attach_(state, rate);
    if (error)
        cmemprof_reset_(state);
    else
        state->owner = getpid();
    return error;
}

static inline int cmemprof_close_section_(struct cmemprof_state_ *state, const char *path)
{
    if (state->owner != getpid())
        return cmemprof_fail_(EINVAL, "this process has no open section\n"
                                      "  Call cmemprof_start() first, and again after a fork.");
    int error = cmemprof_detach_(state);
    if (!error)
        error = cmemprof_convert_(state, path);
    cmemprof_reset_(state);
    return error;
}

/* Makes one call at a time, which cannot be cancelled. Returns 0, or -1 with errno set. */
static inline int cmemprof_call_(int starts, size_t rate, const char *path)
{
    struct cmemprof_state_ *state = &cmemprof_shared_;
    int error, cancel_state, old_errno = errno;
    pid_t self = getpid();
    if (__atomic_exchange_n(&state->caller, self, __ATOMIC_ACQUIRE) == self) {
        error = cmemprof_fail_(EBUSY, "another thread is starting or stopping a section");
    } else {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
        error = starts ? cmemprof_open_section_(state, rate) : cmemprof_close_section_(state, path);
        __atomic_store_n(&state->caller, 0, __ATOMIC_RELEASE);
        pthread_setcancelstate(cancel_state, &cancel_state);
    }
    errno = error ? error : old_errno;
    return error ? -1 : 0;
}

static inline int cmemprof_start(size_t rate)
{
    return cmemprof_call_(1, rate, NULL);
}

static inline int cmemprof_stop(const char *path)
{
    return cmemprof_call_(0, 0, path);
}

static inline const char *cmemprof_error(void)
{
    return cmemprof_error_;
}

#ifdef __cplusplus
}
#endif

#endif
