#include "launch/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "launch/signal_witness.h"
#include "runtime/crash.h"

enum {
    STATUS_LOST = 125,
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
    KILLED = 128
};

struct command {
    char **words;
    struct rlimit descriptors;
    bool stdout_to_stderr;
    pid_t pid;
    int status;         /* the exit status, or 128 + the signal */
    int start_pipe;     /* writing a byte to it lets the child exec */
    int witness;        /* see signal_witness.h */
    bool was_cancelled; /* it exits without an exec */
    bool is_awaited;    /* the user was told so */
    bool was_suspended; /* by the terminal, along with us */
};

struct command *command_create(char **words, struct rlimit descriptors, bool stdout_to_stderr)
{
    struct command command = {words, descriptors, .stdout_to_stderr = stdout_to_stderr};
    return xcopy(&command, sizeof command);
}

void command_destroy(struct command *command)
{
    free(command);
}

pid_t command_pid(const struct command *command)
{
    return command->pid;
}

static void become_command(const struct command *command, int start_pipe,
                           const struct signals *signals)
{
    char go;
    struct failure why;
    crash_unguard();
    if (read(start_pipe, &go, 1) != 1)
        _exit(CANNOT_RUN);
    signals_restore(signals);
    setrlimit(RLIMIT_NOFILE, &command->descriptors);
    if (command->stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(command->words[0], command->words);
    int result = fail_errno(&why, "cannot run %s", command->words[0]);
    log_failure(&why);
    _exit(result == -ENOENT ? NOT_FOUND : CANNOT_RUN);
}

int command_fork(struct command *command, const struct signals *signals, struct failure *why)
{
    int ends[2];
    command->witness = signal_witness_start();
    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(why, "cannot start %s", command->words[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        become_command(command, ends[0], signals);
    }
    int result = pid < 0 ? fail_errno(why, "cannot start %s", command->words[0]) : 0;
    close(ends[0]);
    command->start_pipe = ends[1];
    command->pid = pid < 0 ? 0 : pid;
    return result;
}

void command_proceed(struct command *command, bool run)
{
    if (run && write(command->start_pipe, "", 1) < 0)
        log_debug("the command has ended before its start");
    close(command->start_pipe);
    command->was_cancelled = !run;
}

void command_ended(struct command *command, int wait_status)
{
    close(command->witness);
    command->pid = 0;
    command->status =
        WIFSIGNALED(wait_status) ? KILLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

bool command_on_signal(struct command *command, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    command->was_suspended |= number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    if (!command->pid ||
        (number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGQUIT))
        return false;
    if (!signal_witness_also_got(command->witness, number) || getpgid(command->pid) != getpgrp())
        kill(command->pid, number);
    return true;
}

bool command_wait_until(struct command *command, const struct signals *signals, uint64_t deadline)
{
    if (command->pid && !command->was_cancelled && !command->is_awaited)
        log_info("waiting for the command to end");
    command->is_awaited = true;
    while (command->pid) {
        uint64_t now = clock_now();
        int status;
        struct signalfd_siginfo signal;
        pid_t ended = waitpid(command->pid, &status, WNOHANG);
        if (ended < 0)
            log_warning("the command's exit status is lost: %s", strerror(errno));
        if (ended != 0) {
            command_ended(command, ended < 0 ? W_EXITCODE(STATUS_LOST, 0) : status);
        } else if (command->was_suspended) { /* stop too, so that the shell regains the terminal */
            command->was_suspended = false;
            raise(SIGSTOP);
        } else if (signals_next(signals, &signal)) {
            command_on_signal(command, &signal);
        } else if (now >= deadline) {
            return false;
        } else {
            struct timespec rest = clock_timespec(deadline - now);
            ppoll(&(struct pollfd){.fd = signals_fd(signals), .events = POLLIN}, 1,
                  deadline == NEVER ? NULL : &rest, NULL);
        }
    }
    return true;
}

int command_status(const struct command *command)
{
    return command->status;
}
