/* A futex is taken for a mutex only if glibc's code made the call, the memory has the shape of a
 * locked mutex, and the call is the one that glibc makes for that kind of mutex. No symbol is
 * needed, so it may be stripped. */
#include "session/threads/mutex.h"

#include <linux/futex.h>
#include <string.h>

#include "arch/syscall_site.h"

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

#define LARGEST_TID (1 << 22)
#define FRAME_WORDS 32

/* The value of a lock word that has waiters. */
#define CONTENDED 2

/* glibc's `struct __pthread_mutex_s`, which is part of its ABI. */
struct glibc_mutex {
    uint32_t lock, count;
    int32_t owner;
    uint32_t users, kind;
    uint16_t spins, elision;
    uint64_t robust_list[2];
};

/* The bits of `kind`. */
enum {
    KIND_TYPE = 3,
    KIND_RECURSIVE = 1,
    KIND_ROBUST = 16,
    KIND_INHERITS_PRIORITY = 32,
    KIND_HAS_CEILING = 64,
    KIND_SHARED = 128,
    KIND_ELISION = 256 | 512,
};

/* A mutex with a priority ceiling keeps that in the bits above these of its lock word. */
#define BELOW_CEILING ((1U << 19) - 1)

struct futex_call {
    uint64_t word, timeout;
    uint32_t command, value;
    bool is_private;
};

/* The kernel and glibc keep the owner of these kinds in the lock word itself. */
static pid_t owner_of(const struct glibc_mutex *mutex)
{
    return mutex->kind & (KIND_ROBUST | KIND_INHERITS_PRIORITY)
               ? (pid_t)(mutex->lock & FUTEX_TID_MASK)
               : mutex->owner;
}

static bool read_locked_mutex(const struct address_space *space, uint64_t address,
                              struct glibc_mutex *mutex)
{
    const uint32_t known = KIND_TYPE | KIND_ROBUST | KIND_INHERITS_PRIORITY | KIND_HAS_CEILING |
                           KIND_SHARED | KIND_ELISION;
    if (address % sizeof mutex->lock ||
        address_space_read(space, address, mutex, sizeof *mutex) < 0)
        return false;
    bool is_plain = !(mutex->kind & (KIND_ROBUST | KIND_INHERITS_PRIORITY | KIND_HAS_CEILING));
    bool counts = !is_plain || (mutex->kind & KIND_TYPE) == KIND_RECURSIVE;
    return !(mutex->kind & ~known) && mutex->lock && (mutex->count > 0) == counts &&
           owner_of(mutex) > 0 && owner_of(mutex) <= LARGEST_TID && mutex->users > 0 &&
           mutex->users <= LARGEST_TID &&
           ((mutex->kind & KIND_ROBUST) || (!mutex->robust_list[0] && !mutex->robust_list[1]));
}

static bool is_call_to_lock(struct futex_call call, const struct glibc_mutex *mutex)
{
    if (call.is_private == !!(mutex->kind & (KIND_SHARED | KIND_ROBUST)))
        return false;
    if (mutex->kind & KIND_INHERITS_PRIORITY)
        return call.command == FUTEX_LOCK_PI || call.command == FUTEX_LOCK_PI2;
    if (call.command != FUTEX_WAIT && call.command != FUTEX_WAIT_BITSET)
        return false;
    if (mutex->kind & KIND_ROBUST)
        return call.value & FUTEX_WAITERS;
    return (mutex->kind & KIND_HAS_CEILING ? call.value & BELOW_CEILING : call.value) == CONTENDED;
}

static bool may_be_glibc(const struct address_space *space, const struct module *module)
{
    return module_is_c_library(module) ||
           (module && module->is_main && !address_space_program(space).loader_base);
}

/* Programs and other runtimes make their own futex calls through glibc's syscall(). */
static bool is_glibcs_own_call(const struct address_space *space, const struct module *module,
                               uint64_t pc)
{
    uint8_t code[SYSCALL_SITE_BYTES];
    return may_be_glibc(space, module) &&
           address_space_read(space, pc - sizeof code, code, sizeof code) == 0 &&
           !syscall_site_is_generic(code);
}

static struct register_values preserved_in(const struct stack *stack, size_t frame)
{
    struct registers registers = {0};
    registers_return_to(&registers, &stack->registers[frame]);
    return registers_values(&registers);
}

/* The words in which a frame may keep its variables: its preserved registers, and its stack. */
static size_t read_frame_words(const struct address_space *space, const struct stack *stack,
                               size_t frame, uint64_t words[FRAME_WORDS])
{
    struct register_values values = preserved_in(stack, frame);
    size_t count = COUNT_OF(values.preserved);
    memcpy(words, values.preserved, sizeof values.preserved);
    size_t size = min_u64(minus_u64(stack->sp[frame + 1], stack->sp[frame]),
                          (FRAME_WORDS - count) * sizeof *words);
    return count +
           address_space_read_some(space, stack->sp[frame], words + count, size) / sizeof *words;
}

static bool is_among(const struct register_values *values, uint64_t word)
{
    for (size_t i = 0; i < COUNT_OF(values->preserved); i++) {
        if (values->preserved[i] == word)
            return true;
    }
    return false;
}

/* The kernel refuses to wait for a priority-inheriting mutex if that would close a cycle, or if its
 * owner has exited. glibc then waits on a word of its own stack frame, which is the innermost or
 * the next. That frame may still point to the mutex or to its `kind`. What it only preserves for
 * its caller may point to any mutex. */
static uint64_t find_refused_mutex(const struct address_space *space, struct futex_call call,
                                   const struct stack *stack, struct glibc_mutex *mutex)
{
    static const size_t OFFSETS[] = {0, offsetof(struct glibc_mutex, kind)};
    if (call.command != FUTEX_WAIT_BITSET || call.value != 0 ||
        stack->restored < MUTEX_RESTORED_FRAMES ||
        !range_has((struct range){stack->sp[0], stack->sp[2]}, call.word))
        return 0;
    size_t frame = call.word >= stack->sp[1];
    if (!may_be_glibc(space, stack->frames[frame].module))
        return 0;
    struct register_values callers = preserved_in(stack, frame + 1);
    uint64_t words[FRAME_WORDS];
    size_t count = read_frame_words(space, stack, frame, words);
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < COUNT_OF(OFFSETS) && !is_among(&callers, words[i]); at++) {
            if (read_locked_mutex(space, words[i] - OFFSETS[at], mutex) &&
                (mutex->kind & KIND_INHERITS_PRIORITY))
                return words[i] - OFFSETS[at];
        }
    }
    return 0;
}

struct mutex_wait mutex_wait_find(const struct address_space *space,
                                  const struct registers *registers, const struct stack *stack)
{
    uint32_t operation = (uint32_t)registers_syscall_argument(registers, 2);
    struct futex_call call = {
        .word = registers_syscall_argument(registers, 1),
        .timeout = registers_syscall_argument(registers, 4),
        .command = operation & FUTEX_CMD_MASK,
        .value = (uint32_t)registers_syscall_argument(registers, 3),
        .is_private = operation & FUTEX_PRIVATE_FLAG,
    };
    struct glibc_mutex mutex;
    uint64_t address = read_locked_mutex(space, call.word, &mutex) && is_call_to_lock(call, &mutex)
                           ? call.word
                           : find_refused_mutex(space, call, stack, &mutex);
    if (!address || !stack->depth ||
        !is_glibcs_own_call(space, stack->frames[0].module, registers_pc(registers)))
        return (struct mutex_wait){0};
    return (struct mutex_wait){address, owner_of(&mutex), mutex.kind & KIND_SHARED,
                               call.timeout != 0};
}
