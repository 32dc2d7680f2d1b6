/* A large heap to inspect: a hash table of sessions, each with a name and a buffer. Most sessions
 * have a random other as their peer, so that the pointers lead all over the heap.
 *
 * Usage: sessions BLOCKS. It answers each line on its stdin with the pid of a forked worker, which
 * shares the heap. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct session {
    struct session *next, *peer;
    char *name, *buffer;
    uint64_t figures[8];
};

struct session **sessions;

int main(int count, char **arguments)
{
    size_t total = count == 2 ? strtoul(arguments[1], NULL, 10) / 3 : 1;
    uint64_t state = 1;
    sessions = calloc(total, sizeof(struct session *));
    for (size_t i = 0; i < total; i++) {
        struct session *session = calloc(1, sizeof *session);
        state = state * 6364136223846793005U + 1442695040888963407U;
        size_t bucket = (state >> 33) % total;
        if (asprintf(&session->name, "the session with the number %zu", i) < 0)
            abort();
        session->buffer = memset(malloc(176), (int)i, 176);
        session->peer = sessions[(state >> 8) % total];
        session->next = sessions[bucket];
        for (size_t figure = 0; figure < 8; figure++)
            session->figures[figure] = state >> 8 * figure;
        sessions[bucket] = session;
    }
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        pid_t worker = fork();
        if (worker == 0)
            return pause();
        printf("%d\n", worker);
    }
}
