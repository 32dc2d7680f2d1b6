/* Profiles sections of itself with contrib/section/cmemprof.h. Each line of stdin is a command.
 * "start RATE" and "stop PATH" say "done", or "failed ERRNO MESSAGE" on one line; the others say
 * "done". Link it with section_stopper.cc. */
#include <stdio.h>

#include "../../contrib/section/cmemprof.h"
#include "workers.h"

#define THREADS 4
#define ROUNDS_OF_A_THREAD 500

int stop_from_cxx(const char *path);

static pthread_barrier_t barrier;
static char line[4096];

static void say_result(int result)
{
    char text[2048];
    snprintf(text, sizeof text, "failed %d %s", errno, cmemprof_error());
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    say(result == 0 ? "done" : text);
}

static void reap_all(int number)
{
    (void)number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    errno = saved;
}

static void do_nothing(int number)
{
    (void)number;
}

/* Without SA_RESTART, so that calls fail with EINTR. */
static void handle(int number, void (*handler)(int))
{
    CHECK(sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
}

static void *work_on_request(void *unused)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        for (int i = 0; i < ROUNDS_OF_A_THREAD; i++)
            allocate_round();
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void *stop_in_thread(void *path)
{
    say_result(cmemprof_stop(path));
    return NULL;
}

static void *race_to_start(void *winners)
{
    if (cmemprof_start(1) == 0)
        ++*(atomic_int *)winners;
    else
        CHECK(errno == EBUSY);
    return NULL;
}

static void start_from_all_threads(void)
{
    atomic_int winners = 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(race_to_start, &winners);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(winners == 1);
}

static void profile_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        CHECK(cmemprof_stop("never.pb.gz") < 0 && errno == EINVAL);
        check(cmemprof_start(1) == 0, cmemprof_error());
        for (int i = 0; i < 3; i++)
            allocate_round();
        check(cmemprof_stop("child.pb.gz") == 0, cmemprof_error());
        _exit(0);
    }
    expect_success(child);
}

static bool is(const char *command)
{
    return strcmp(line, command) == 0;
}

/* Returns false if the line is no such command. */
static bool change_state(void)
{
    sigset_t all;
    sigfillset(&all);
    if (is("ignore SIGCHLD")) {
        handle(SIGCHLD, SIG_IGN);
    } else if (is("reap every child")) {
        handle(SIGCHLD, reap_all);
    } else if (is("block signals")) {
        sigprocmask(SIG_BLOCK, &all, NULL);
    } else if (is("handle SIGINT")) {
        handle(SIGINT, do_nothing);
    } else if (is("tick")) {
        handle(SIGALRM, do_nothing);
        ualarm(2000, 2000);
    } else if (is("become a subreaper")) {
        CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    } else if (is("close stderr")) {
        close(STDERR_FILENO);
    } else if (is("close the rest")) {
        closefrom(STDERR_FILENO + 1);
    } else if (is("open files")) {
        for (int i = 0; i < 8; i++)
            CHECK(open("/dev/null", O_RDONLY) >= 0);
    } else {
        return false;
    }
    return true;
}

static void work(void)
{
    if (is("go")) {
        allocate_round();
    } else if (is("make threads")) {
        pthread_barrier_init(&barrier, NULL, THREADS + 1);
        for (int i = 0; i < THREADS; i++)
            start_thread(work_on_request, NULL);
    } else if (is("threads go")) {
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    } else if (is("race to start")) {
        start_from_all_threads();
    } else if (is("fork a sleeper")) {
        if (fork() == 0)
            _exit(pause());
    } else if (is("profile in a child")) {
        profile_in_child();
    } else if (is("have no child")) {
        CHECK(wait(NULL) < 0 && errno == ECHILD);
    } else if (is("tight section")) {
        check(cmemprof_start(1) == 0, cmemprof_error());
        allocate_round();
        check(cmemprof_stop("tight.pb.gz") == 0, cmemprof_error());
    } else {
        check(change_state(), line);
    }
}

/* What follows `prefix` in the line, or NULL. */
static char *after(const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0 ? line + strlen(prefix) : NULL;
}

int main(void)
{
    say("ready");
    while (read_line(line, sizeof line)) {
        if (after("start ")) {
            say_result(cmemprof_start(strtoul(after("start "), NULL, 10)));
        } else if (after("stop ")) {
            say_result(stop_from_cxx(after("stop ")));
        } else if (after("in a thread, stop ")) {
            pthread_join(start_thread(stop_in_thread, after("in a thread, stop ")), NULL);
        } else {
            work();
            say("done");
        }
    }
    return 0;
}
