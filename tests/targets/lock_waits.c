/* Threads that wait. Each input line is a command, and "done" follows once its threads have begun:
 *
 *   cycle KIND N   threads "ring-0" and on each lock a mutex, and then that of the next
 *   held KIND      "waiter" waits for a mutex that "holder" keeps
 *   abandon KIND   "waiter" waits for a mutex whose owner has exited
 *   others         threads wait on futexes that are no mutexes, and are named after those
 *   idle - N       N threads named "idle" sleep for an hour
 *   brief - N      N threads come and go
 *   spin           "spinner" runs for ever
 *   leave          the main thread exits, and says nothing
 *
 * KIND is normal, recursive, errorcheck, adaptive, robust, inherit or shared. With "timed-" before
 * it, the wait has a deadline; with "first-timed-", only the first wait of a cycle has. */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "target.h"

#define AN_HOUR 3600
#define SMALL_STACK (64 << 10)

struct job {
    char name[16];
    void (*run)(const struct job *job);
    pthread_mutex_t *own, *wanted;
    pthread_barrier_t *all_hold;
    bool is_timed;
};

static sem_t has_begun;

static void *run_job(void *argument)
{
    const struct job *job = argument;

    prctl(PR_SET_NAME, job->name);
    if (job->own)
        CHECK(pthread_mutex_lock(job->own) == 0);
    sem_post(&has_begun);
    if (job->run)
        job->run(job);
    return keep(NULL);
}

static NOINLINE pthread_t begin(struct job job)
{
    pthread_attr_t attributes;
    pthread_t thread;
    struct job *kept = malloc(sizeof job);

    CHECK(kept);
    *kept = job;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, thread_stack(SMALL_STACK));
    CHECK(pthread_create(&thread, &attributes, run_job, kept) == 0);
    while (sem_wait(&has_begun) < 0)
        continue;
    return thread;
}

static pthread_mutex_t *make_mutex(const char *kind)
{
    pthread_mutex_t *mutex = malloc(sizeof(pthread_mutex_t));
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, strstr(kind, "recursive")    ? PTHREAD_MUTEX_RECURSIVE
                                           : strstr(kind, "errorcheck") ? PTHREAD_MUTEX_ERRORCHECK
                                           : strstr(kind, "adaptive")   ? PTHREAD_MUTEX_ADAPTIVE_NP
                                                                        : PTHREAD_MUTEX_NORMAL);
    if (strstr(kind, "robust"))
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (strstr(kind, "inherit"))
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (strstr(kind, "shared"))
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(mutex && pthread_mutex_init(mutex, &attributes) == 0);
    return mutex;
}

static NOINLINE void lock_wanted(const struct job *job)
{
    struct timespec deadline = {time(NULL) + AN_HOUR, 0};

    if (job->all_hold)
        pthread_barrier_wait(job->all_hold);
    if (job->is_timed)
        pthread_mutex_timedlock(job->wanted, &deadline);
    else
        pthread_mutex_lock(job->wanted);
    CHECK(!"the wait for the mutex goes on");
}

static NOINLINE void sleep_long(const struct job *job)
{
    (void)job;
    nanosleep(&(struct timespec){AN_HOUR, 0}, NULL);
    CHECK(!"the sleep goes on");
}

static NOINLINE void spin(const struct job *job)
{
    for (;;)
        keep((void *)job);
}

static void make_cycle(const char *kind, int count)
{
    pthread_barrier_t *all_hold = malloc(sizeof *all_hold);
    pthread_mutex_t *first = make_mutex(kind), *own = first;

    CHECK(all_hold && pthread_barrier_init(all_hold, NULL, (unsigned)count + 1) == 0);
    for (int i = 0; i < count; i++) {
        struct job job = {"",       lock_wanted,
                          own,      i + 1 < count ? make_mutex(kind) : first,
                          all_hold, strstr(kind, "timed") && (i == 0 || !strstr(kind, "first"))};
        CHECK(snprintf(job.name, sizeof job.name, "ring-%d", i) > 0);
        begin(job);
        own = job.wanted;
    }
    pthread_barrier_wait(all_hold);
}

static void make_waiter(const char *kind, bool is_abandoned)
{
    pthread_mutex_t *mutex = make_mutex(kind);
    pthread_t holder =
        begin((struct job){"holder", is_abandoned ? NULL : sleep_long, .own = mutex});

    if (is_abandoned)
        CHECK(pthread_join(holder, NULL) == 0);
    begin((struct job){"waiter", lock_wanted, .wanted = mutex, .is_timed = strstr(kind, "timed")});
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t first_other;

static NOINLINE void wait_on_other(const struct job *job)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_barrier_t barrier;
    sem_t semaphore;

    if (strcmp(job->name, "condition") == 0)
        pthread_cond_wait(&condition, job->own);
    else if (strcmp(job->name, "reader") == 0)
        pthread_rwlock_rdlock(&rwlock);
    else if (strcmp(job->name, "writer") == 0)
        pthread_rwlock_wrlock(&rwlock);
    else if (strcmp(job->name, "semaphore") == 0 && sem_init(&semaphore, 0, 0) == 0)
        sem_wait(&semaphore);
    else if (strcmp(job->name, "barrier") == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0)
        pthread_barrier_wait(&barrier);
    else if (strcmp(job->name, "join") == 0)
        pthread_join(first_other, NULL);
    else if (strcmp(job->name, "stream") == 0)
        flockfile(stderr);
    else
        syscall(SYS_futex, job->wanted, FUTEX_WAIT_PRIVATE, 2, NULL);
    CHECK(!"the wait goes on");
}

/* The last waits on a copy of a contended mutex, with the very call that glibc would make. */
static void make_others(void)
{
    static pthread_mutex_t copy;
    pthread_mutex_t *held = make_mutex("normal"), *inheriting = make_mutex("inherit");

    CHECK(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_mutex_lock(held) == 0);
    flockfile(stderr);
    memcpy(&copy, held, sizeof copy);
    copy.__data.__lock = 2;
    first_other = begin((struct job){"condition", wait_on_other, .own = inheriting});
    CHECK(pthread_mutex_lock(inheriting) == 0);
    begin((struct job){"reader", .run = wait_on_other});
    begin((struct job){"writer", .run = wait_on_other});
    begin((struct job){"semaphore", .run = wait_on_other});
    begin((struct job){"barrier", .run = wait_on_other});
    begin((struct job){"join", .run = wait_on_other});
    begin((struct job){"stream", .run = wait_on_other});
    begin((struct job){"futex", wait_on_other, .wanted = &copy});
}

static NOINLINE void make_idle_threads(int count)
{
    while (count-- > 0)
        begin((struct job){"idle", .run = sleep_long});
}

static NOINLINE void make_brief_threads(int count)
{
    while (count-- > 0)
        CHECK(pthread_join(begin((struct job){.name = "brief"}), NULL) == 0);
}

static void obey(char *line)
{
    const char *command = strsep(&line, " "), *kind = line ? strsep(&line, " ") : "";
    int count = line ? (int)strtol(line, NULL, 10) : 0;

    if (strcmp(command, "cycle") == 0)
        make_cycle(kind, count);
    else if (strcmp(command, "held") == 0 || strcmp(command, "abandon") == 0)
        make_waiter(kind, command[0] == 'a');
    else if (strcmp(command, "others") == 0)
        make_others();
    else if (strcmp(command, "idle") == 0)
        make_idle_threads(count);
    else if (strcmp(command, "brief") == 0)
        make_brief_threads(count);
    else if (strcmp(command, "spin") == 0)
        begin((struct job){"spinner", .run = spin});
    else if (strcmp(command, "leave") == 0)
        pthread_exit(NULL);
}

int main(void)
{
    char line[64];

    CHECK(sem_init(&has_begun, 0, 0) == 0);
    for (say("ready"); read_line(line, sizeof line); say("done"))
        obey(line);
    _exit(0);
}
