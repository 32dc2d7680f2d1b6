#include "symbols/runtimes/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* libiberty needs stack in proportion to the name, and its output can grow exponentially. */
#define LONGEST_INPUT 4096
#define LONGEST_OUTPUT 65536

struct output {
    jmp_buf too_long;
    size_t size;
    char text[LONGEST_OUTPUT + 1];
};

/* The longjmp leaks nothing: neither demangler holds heap memory while it calls this callback. */
static void append(const char *part, size_t size, void *context)
{
    struct output *output = context;
    if (size > LONGEST_OUTPUT - output->size)
        longjmp(output->too_long, 1);
    memcpy(output->text + output->size, part, size);
    output->size += size;
    output->text[output->size] = '\0';
}

/* Leaves the text as it is if the brackets do not pair up. */
static void drop_template_arguments(char *text)
{
    static const char OPERATOR[] = "operator";
    char *shorter = xstring(text), *to = shorter;
    int depth = 0;
    for (const char *from = text; *from && depth >= 0;) {
        size_t length = 1;
        if (text_starts_with(from, OPERATOR))
            length = strlen(OPERATOR) + strspn(from + strlen(OPERATOR), "<=>-");
        depth += *from == '<';
        if (depth == 0)
            to = mempcpy(to, from, length);
        depth -= *from == '>';
        from += length;
    }
    *to = '\0';
    if (depth == 0 && shorter[0])
        memcpy(text, shorter, (size_t)(to - shorter) + 1);
    free(shorter);
}

static bool run(const char *name, int options, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    /* Try Rust first, because its legacy mangled names are also valid C++ ones. */
    if (rust_demangle_callback(name, 0, append, output))
        return output->size > 0;
    output->size = 0;
    if (!cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append, output) ||
        !output->size)
        return false;
    drop_template_arguments(output->text);
    return true;
}

static char *demangle_with(const char *name, int options)
{
    if (strnlen(name, LONGEST_INPUT) == LONGEST_INPUT)
        return NULL;
    struct output *output = xreallocarray(NULL, 1, sizeof *output);
    output->size = 0;
    char *text = run(name, options, output) ? xstring(output->text) : NULL;
    free(output);
    return text;
}

char *demangle(const char *name)
{
    return is_mangled(name) ? demangle_with(name, 0) : NULL;
}

char *demangle_type(const char *name)
{
    name += name[0] == '*'; /* GCC's mark of a type that is local to its file */
    /* No type starts with '_'. Only with DMGL_PARAMS does libiberty refuse trailing text. */
    return name[0] == '_' ? NULL : demangle_with(name, DMGL_TYPES | DMGL_PARAMS);
}
