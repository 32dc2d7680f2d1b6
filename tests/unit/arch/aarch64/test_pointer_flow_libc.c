/* Makes glibc's free() and realloc() abort, and finds their argument from the frames of that abort.
 */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unwind.h>

#include "arch/instruction.h"
#include "arch/pointer_flow.h"
#include "tests/unit/arch/library.h"

#define MOST_FRAMES 32

/* libgcc's search of the CFI. */
struct eh_bases {
    void *text, *data, *function;
};
const uint32_t *_Unwind_Find_FDE(const void *pc, struct eh_bases *bases);

static struct code libc_text;
static const uint8_t *called;
static void *volatile argument;

static struct frame {
    uint64_t address, function;
    struct frame_registers registers;
} frames[MOST_FRAMES];
static size_t depth;

/* With 4-byte addresses, the size of an FDE's function is its fourth word. */
static bool never_returns(const void *context, uint64_t entry)
{
    (void)context;
    struct code code = code_skip(libc_text, entry - libc_text.address);
    struct eh_bases bases;
    const uint32_t *fde = _Unwind_Find_FDE(code.bytes, &bases);
    return fde && bases.function == code.bytes &&
           code_never_returns((struct code){entry, code.bytes, fde[3]});
}

static bool read_word(const void *context, uint64_t address, uint64_t *word)
{
    (void)context;
    *word = *(const uint64_t *)address;
    return true;
}

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    struct frame *frame = &frames[depth++];
    frame->address = _Unwind_GetIP(context) - 1;
    frame->function = _Unwind_GetRegionStart(context);
    for (int number = 19; number <= CPU_FRAME_FP; number++)
        frame->registers.value[number] = _Unwind_GetGR(context, number);
    frame->registers.value[CPU_FRAME_SP] = _Unwind_GetCFA(context);
    return depth < MOST_FRAMES && frame->function != (uint64_t)called ? _URC_NO_REASON
                                                                      : _URC_END_OF_STACK;
}

/* It may allocate, since the child has one thread and glibc takes no lock then. */
static void exit_with_verdict(int signal)
{
    (void)signal;
    _Unwind_Backtrace(note_frame, NULL);
    struct flow_code code = {libc_text, never_returns, read_word, NULL};
    struct pointer_flow flow = pointer_flow_begin((uint64_t)called, 1);
    uint64_t pointer;
    while (depth-- > 0 && pointer_flow_advance(&flow, &code, frames[depth].address)) {
        if (pointer_flow_read(&flow, &code, &frames[depth].registers, &pointer))
            _exit(pointer == (uint64_t)argument ? 0 : 1);
    }
    _exit(2);
}

/* `spoil` makes a pointer that the function must refuse. */
static void check(const char *name, void *(*spoil)(void (*release)(void *)))
{
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    called = dlsym(libc, name);
    Dl_info info;
    assert_true(dladdr(called, &info));
    struct library library = library_open("libc.so.6");
    libc_text = library_section(&library, ".text");
    libc_text.bytes = (const uint8_t *)info.dli_fbase + libc_text.address;
    libc_text.address = (uint64_t)libc_text.bytes;
    library_close(&library);

    pid_t child = fork();
    if (child == 0) {
        close(STDERR_FILENO);
        sigaction(SIGABRT, &(struct sigaction){.sa_handler = exit_with_verdict}, NULL);
        argument = spoil(dlsym(libc, "free"));
        ((void (*)(void *, size_t))called)(argument, 100);
        _exit(3);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    dlclose(libc);
}

static void *freed_small(void (*release)(void *))
{
    void *block = malloc(24);
    release(block);
    return block;
}

static void *freed_large(void (*release)(void *))
{
    void *block = malloc(50000);
    argument = malloc(50000);
    release(block);
    return block;
}

static void *interior(void (*release)(void *))
{
    (void)release;
    char *block = calloc(1, 256);
    return block + 64;
}

static void test_argument_is_found_when_free_aborts(void **state)
{
    (void)state;
    check("free", freed_small);
    check("free", freed_large);
    check("free", interior);
}

static void test_argument_is_found_when_realloc_aborts(void **state)
{
    (void)state;
    check("realloc", interior);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_argument_is_found_when_free_aborts),
        cmocka_unit_test(test_argument_is_found_when_realloc_aborts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
