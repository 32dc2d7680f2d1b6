/* Suspends a thread inside the gate. After an input line, the main thread signals an allocating
 * thread until the handler finds a record half written. The handler then blocks while the main
 * thread does ROUNDS rounds. Last, the program prints how many blocks that thread leaked. */
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include "gate/layout.h"
#include "workers.h"

enum {
    ROUNDS = 3000
};

static const struct gate_shared *shared;
static sem_t answered, resume;
static atomic_bool caught, enough;
static unsigned long leaks;

static const struct gate_shared *find_gate(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];

    CHECK(maps);
    do
        CHECK(fgets(line, sizeof line, maps));
    while (!strstr(line, "/memfd:" GATE_NAME));
    CHECK(fclose(maps) == 0);
    return (const struct gate_shared *)strtoul(line, NULL, 16);
}

static void on_signal(int number)
{
    bool writing = false;

    (void)number;
    for (size_t i = 0; i < GATE_MOST_RECORDS; i++)
        writing |= (shared->states[i] & RECORD_STATE_MASK) == RECORD_WRITING;
    caught = writing;
    sem_post(&answered);
    if (writing)
        sem_wait(&resume);
}

static NOINLINE void *allocate_slowly(void *unused)
{
    char frame[8000]; /* slows the gate's copy of the stack, to widen the window */

    for (keep(frame); !enough; leaks++) {
        free(keep(malloc(24)));
        keep(malloc(8));
    }
    return unused;
}

int main(void)
{
    char count[32];

    CHECK(sem_init(&answered, 0, 0) == 0 && sem_init(&resume, 0, 0) == 0);
    CHECK(signal(SIGUSR1, on_signal) != SIG_ERR);
    say("ready");
    CHECK(wait_for_line());
    shared = find_gate();
    pthread_t thread = start_thread(allocate_slowly, NULL);
    while (!caught) {
        pause_briefly();
        CHECK(pthread_kill(thread, SIGUSR1) == 0 && sem_wait(&answered) == 0);
    }
    for (int i = 0; i < ROUNDS; i++)
        allocate_round();
    enough = true;
    CHECK(sem_post(&resume) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(snprintf(count, sizeof count, "%lu", leaks) > 0);
    say(count);
    return wait_for_line();
}
