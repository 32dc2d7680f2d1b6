#include "hooks/calling.h"

#include <errno.h>

#include "arch/flow.h"
#include "hooks/module_code.h"

#define MAX_TAIL_CALLS 4
#define MAX_BYTES_READ 512

#define RETURNS_TWICE "it may return twice, or on another stack"
#define READS_STACK "it takes arguments on the stack"
#define FINDS_CALLER "it searches for libraries on behalf of the file that calls it"

/* The C library's functions whose first instructions may not show it. */
static const struct {
    const char *name, *cause;
} KNOWN[] = {
    {"clone", RETURNS_TWICE}, {"makecontext", READS_STACK}, {"syscall", READS_STACK},
    {"dlopen", FINDS_CALLER}, {"dlmopen", FINDS_CALLER},    {"dlsym", FINDS_CALLER},
    {"dlvsym", FINDS_CALLER},
};

/* Why the gate cannot call the function, or NULL. */
static const char *objection(const struct hook *hook)
{
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++) {
        if (strcmp(hook->signature->name, KNOWN[i].name) == 0)
            return KNOWN[i].cause;
    }
    uint64_t function = hook->code.start;
    for (int i = 0; function && i < MAX_TAIL_CALLS; i++) {
        struct stack_use use = code_stack_use(module_code(hook->module, function, MAX_BYTES_READ));
        if (use.keeps_return_address)
            return RETURNS_TWICE;
        if (use.reads_arguments)
            return READS_STACK;
        function = use.tail_call;
    }
    return NULL;
}

int calling_check(const struct hook *hook, struct failure *why)
{
    if (!hook->signature->is_custom)
        return 0;
    /* Even a freeing function enters the gate, whose frame a goroutine's stack has no room for. */
    if (elf_file_is_go(hook->module->elf) && strchr(hook->signature->name, '.'))
        return fail(why, ENOTSUP, "it is a Go function, whose stack is small and may move");
    const char *cause = call_spec_allocates(&hook->spec) ? objection(hook) : NULL;
    return cause ? fail(why, ENOTSUP, "%s", cause) : 0;
}
