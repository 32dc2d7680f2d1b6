/* named_threads NAME...: starts a thread with each name. They are numbered from 1, and the main
 * thread is 0. Each line of input is one command:
 *
 *   start NAME               starts one more, which names itself
 *   rename THREAD NAME
 *   allocate THREAD N SIZE   the thread allocates N blocks, and keeps the last
 *   together N               every thread but the main one does so at once, with 16 << THREAD bytes
 *   coroutine THREAD SIZE    the thread runs the one coroutine, which allocates a block
 *   brief N                  N pairs of threads, one after another: each names itself, allocates a
 *                            block and exits. Those of "early-*" have 100 bytes, of "late-*" 1000
 *   twin                     a thread named "twin" with the main thread's TLS allocates 100 bytes
 *   spawn                    the main thread allocates 10 blocks of 100 bytes, and waits in vfork
 *                            for a child that says "waiting" and reads a line
 *   exec PORT                it allocates the same, and runs true. Unless PORT is 0, the exec
 *                            stalls after it renames the thread, until that listener is closed
 */
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "target.h"

#define MAX_THREADS 2048
#define STACK_SIZE (128 << 10)

struct worker {
    pthread_t thread;
    sem_t has_job;
    void (*job)(struct worker *worker);
    size_t count, size;
    char name[32];
};

static struct worker workers[MAX_THREADS];
static size_t worker_count = 1;
static sem_t job_done;

static ucontext_t coroutine, resumer;
static size_t coroutine_size;

static NOINLINE void allocate(size_t count, size_t size)
{
    for (void *block = NULL; count > 0; count--) {
        free(block);
        block = keep(malloc(size));
    }
}

static void allocate_job(struct worker *worker)
{
    allocate(worker->count, worker->size);
}

static void rename_job(struct worker *worker)
{
    CHECK(prctl(PR_SET_NAME, worker->name) == 0);
}

static void run_coroutine(void)
{
    for (;;) {
        allocate(1, coroutine_size);
        CHECK(swapcontext(&coroutine, &resumer) == 0);
    }
}

static void coroutine_job(struct worker *worker)
{
    static char stack[STACK_SIZE];

    if (!coroutine_size) {
        CHECK(getcontext(&coroutine) == 0);
        coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&coroutine, run_coroutine, 0);
    }
    coroutine_size = worker->size;
    CHECK(swapcontext(&resumer, &coroutine) == 0);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) < 0)
        continue;
}

static void *serve(void *argument)
{
    for (struct worker *worker = argument;;) {
        wait_for(&worker->has_job);
        worker->job(worker);
        sem_post(&job_done);
    }
    return NULL;
}

static void run(struct worker *worker, void (*job)(struct worker *worker))
{
    worker->job = job;
    if (worker == workers) {
        job(worker);
        return;
    }
    sem_post(&worker->has_job);
    wait_for(&job_done);
}

static void start(const char *name)
{
    pthread_attr_t attributes;

    CHECK(worker_count < MAX_THREADS);
    struct worker *worker = &workers[worker_count++];
    snprintf(worker->name, sizeof worker->name, "%s", name);
    sem_init(&worker->has_job, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    CHECK(pthread_create(&worker->thread, &attributes, serve, worker) == 0);
    run(worker, rename_job);
}

static void together(size_t count)
{
    for (size_t i = 1; i < worker_count; i++) {
        workers[i].job = allocate_job;
        workers[i].count = count;
        workers[i].size = (size_t)16 << i % 16;
        sem_post(&workers[i].has_job);
    }
    for (size_t i = 1; i < worker_count; i++)
        wait_for(&job_done);
}

/* The first call comes before the thread has a name of its own. */
static void *live_briefly(void *worker)
{
    free(keep(malloc(1)));
    rename_job(worker);
    allocate_job(worker);
    return NULL;
}

static void brief(size_t pairs)
{
    for (size_t i = 0; i < 2 * pairs; i++) {
        struct worker worker = {.count = 1, .size = i % 2 ? 1000 : 100};

        snprintf(worker.name, sizeof worker.name, "%s-%zu", i % 2 ? "late" : "early", i);
        CHECK(pthread_create(&worker.thread, NULL, live_briefly, &worker) == 0);
        CHECK(pthread_join(worker.thread, NULL) == 0);
    }
}

static int be_twin(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "twin");
    allocate(1, 100);
    return 0;
}

static void twin(void)
{
    static _Alignas(16) char stack[STACK_SIZE];
    static volatile pid_t tid;
    int flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    pid_t made = clone(be_twin, stack + sizeof stack, flags, NULL, &tid, NULL, &tid);

    CHECK(made > 0);
    while (tid)
        syscall(SYS_futex, &tid, FUTEX_WAIT, made, NULL);
}

static int wait_in_child(void *unused)
{
    (void)unused;
    say("waiting");
    return !wait_for_line();
}

static void spawn(void)
{
    static _Alignas(16) char stack[STACK_SIZE];

    allocate(10, 100);
    CHECK(clone(wait_in_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL) > 0);
}

/* The kernel finishes closing a file just before it reports the exec, and this close waits for its
 * data to be sent. */
static void open_lingering_socket(uint16_t port)
{
    static const char DATA[1 << 16];
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    CHECK(fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 60}, sizeof(struct linger)) ==
          0);
    while (send(fd, DATA, sizeof DATA, MSG_DONTWAIT) > 0)
        continue;
}

static void allocate_and_exec(uint16_t port)
{
    if (port)
        open_lingering_socket(port);
    allocate(10, 100);
    CHECK(execlp("true", "true", NULL) == 0);
}

static size_t next_number(char **rest)
{
    return strtoul(strsep(rest, " "), NULL, 10);
}

static void obey_in_thread(const char *command, char *rest)
{
    struct worker *worker = &workers[next_number(&rest)];

    if (strcmp(command, "rename") == 0) {
        snprintf(worker->name, sizeof worker->name, "%s", rest);
        run(worker, rename_job);
    } else if (strcmp(command, "coroutine") == 0) {
        worker->size = next_number(&rest);
        run(worker, coroutine_job);
    } else {
        worker->count = next_number(&rest);
        worker->size = next_number(&rest);
        run(worker, allocate_job);
    }
}

static void obey(char *rest)
{
    const char *command = strsep(&rest, " ");

    if (strcmp(command, "start") == 0) {
        start(rest);
    } else if (strcmp(command, "together") == 0) {
        together(next_number(&rest));
    } else if (strcmp(command, "brief") == 0) {
        brief(next_number(&rest));
    } else if (strcmp(command, "twin") == 0) {
        twin();
    } else if (strcmp(command, "spawn") == 0) {
        spawn();
    } else if (strcmp(command, "exec") == 0) {
        allocate_and_exec((uint16_t)next_number(&rest));
    } else {
        obey_in_thread(command, rest);
    }
}

int main(int count, char **names)
{
    char line[128];

    sem_init(&job_done, 0, 0);
    for (int i = 1; i < count; i++)
        start(names[i]);
    say("ready");
    while (read_line(line, sizeof line)) {
        obey(line);
        say("done");
    }
    return 0;
}
