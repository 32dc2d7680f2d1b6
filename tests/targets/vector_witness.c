/* vector_witness BYTES: detects harm to the registers of SVE, which a system call would clear. Its
 * only thread keeps a count in every vector, of that length, and a pattern in every predicate. It
 * makes no system call between rounds, so a child process reads the input. A round checks the
 * registers, and allocates. */
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workers.h"

#if defined __aarch64__

enum {
    VECTORS = 32,
    PREDICATES = 16,
    MOST_LANES = 32, /* Of 64 bits. A predicate has a byte for each. */
};

static struct {
    atomic_int is_counting, wants_round, wants_exit;
} * shared;

#define EACH(last, code) ".irp n, " last "\n" code "\n.endr\n"
#define UP_TO_15 "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define UP_TO_31 UP_TO_15 ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* Lane L of vector N starts at N + L, and grows by N + 1. The first 4 * N + 3 bits of predicate N
 * are set, and the first-fault register equals predicate 9. Returns the number of additions. */
__attribute__((target("+sve"))) static NOINLINE uint64_t count(uint64_t *vectors,
                                                               uint8_t *predicates, size_t *lanes)
{
    uint64_t additions = 0;

    /* clang-format off */
    __asm__ volatile(
        EACH(UP_TO_31, "mov x9, \\n; index z\\n\\().d, x9, 1")
        EACH(UP_TO_15, "mov x9, 4 * \\n + 3; whilelo p\\n\\().b, xzr, x9")
        "wrffr p9.b\n"
        "mov w9, 1; stlr w9, [%[is_counting]]\n"
        "1:\n"
        EACH(UP_TO_31, "add z\\n\\().d, z\\n\\().d, \\n + 1")
        "add %[additions], %[additions], 1\n"
        "ldar w9, [%[wants_round]]; cbz w9, 1b\n"
        EACH(UP_TO_31, "str z\\n, [%[vectors], \\n, mul vl]")
        EACH(UP_TO_15, "str p\\n, [%[predicates], \\n, mul vl]")
        "rdffr p0.b; str p0, [%[predicates], 16, mul vl]\n"
        "cntd x9; str x9, [%[lanes]]\n"
        : [additions] "+&r"(additions)
        : [vectors] "r"(vectors), [predicates] "r"(predicates), [lanes] "r"(lanes),
          [is_counting] "r"(&shared->is_counting), [wants_round] "r"(&shared->wants_round)
        : "x9", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "cc", "memory");
    /* clang-format on */
    return additions;
}

static void count_and_check(void)
{
    static uint64_t vectors[VECTORS * MOST_LANES];
    static uint8_t predicates[(PREDICATES + 1) * MOST_LANES];
    size_t lanes;
    uint64_t additions = count(vectors, predicates, &lanes);

    CHECK(lanes > 2); /* Two lanes are all that the registers of Advanced SIMD would keep too. */
    for (size_t n = 0; n < VECTORS; n++) {
        for (size_t lane = 0; lane < lanes; lane++)
            CHECK(vectors[n * lanes + lane] == n + lane + additions * (n + 1));
    }
    for (size_t n = 0; n <= PREDICATES; n++) {
        size_t set = 4 * (n < PREDICATES ? n : 9) + 3;

        for (size_t bit = 0; bit < 8 * lanes; bit++)
            CHECK((predicates[n * lanes + bit / 8] >> bit % 8 & 1) == (bit < set));
    }
}

static void say_when_counting(const char *line, pid_t parent)
{
    for (; !shared->is_counting; pause_briefly())
        CHECK(getppid() == parent);
    say(line);
}

static void relay_input(pid_t parent)
{
    for (say_when_counting("ready", parent); wait_for_line(); say_when_counting("done", parent)) {
        shared->is_counting = false;
        shared->wants_round = true;
    }
    shared->wants_exit = true;
    shared->wants_round = true;
    _exit(0);
}

/* With -z separate-code this ends the code, and leaves nearly 4 KiB of its page to the profiler. */
__attribute__((aligned(4096), section("last"), used)) static void last_function(void)
{
}

int main(int argc, char **argv)
{
    pid_t parent = getpid();

    CHECK(argc == 2);
    int length = (int)strtol(argv[1], NULL, 10);
    CHECK(prctl(PR_SVE_SET_VL, length) == length);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(shared != MAP_FAILED);
    if (fork() == 0)
        relay_input(parent);
    for (count_and_check(); !shared->wants_exit; count_and_check()) {
        shared->wants_round = false;
        CHECK(allocate_round());
    }
    return 0;
}

#endif
