#include "command.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "crash.h"

enum {
    CANNOT_RUN = 126,
    NOT_FOUND = 127,
    KILLED = 128
};

int command_start(struct command *command, const struct options *options,
                  const struct signals *signals, const struct rlimit *descriptors,
                  struct failure *why)
{
    char **words = options->command;
    pid_t pid = fork();
    if (pid < 0)
        return fail_errno(why, "cannot start %s", words[0]);
    if (pid > 0) {
        command->pid = pid;
        return 0;
    }
    crash_guard(NULL, NULL);
    signals_restore(signals);
    setrlimit(RLIMIT_NOFILE, descriptors);
    if (options->profile_on_stdout)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(words[0], words);
    int result = fail_errno(why, "cannot run %s", words[0]);
    log_failure(why);
    _exit(result == -ENOENT ? NOT_FOUND : CANNOT_RUN);
}

void command_ended(struct command *command, int wait_status)
{
    command->pid = 0;
    command->status =
        WIFSIGNALED(wait_status) ? KILLED + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void command_forward(const struct command *command, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool ends = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
    if (command->pid && ends && signal->ssi_code != SI_KERNEL)
        kill(command->pid, number);
}

void command_wait(struct command *command, const struct signals *signals)
{
    if (command->pid)
        log_info("waiting for the command to end");
    while (command->pid) {
        int status = 0;
        struct signalfd_siginfo signal;
        if (waitpid(command->pid, &status, WNOHANG) != 0)
            command_ended(command, status);
        else if (!signals_next(signals, &signal))
            poll(&(struct pollfd){.fd = signals->fd, .events = POLLIN}, 1, -1);
        else if (signal.ssi_signo == SIGTSTP)
            raise(SIGSTOP);
        else
            command_forward(command, &signal);
    }
}
