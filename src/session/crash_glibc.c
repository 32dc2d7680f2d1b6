#include "session/crash_glibc.h"

#include <string.h>

#include "hooks/module_code.h"
#include "inspect/glibc/chunk.h"
#include "output/printable.h"
#include "symbols/prefetch.h"

/* The address in the process of a symbol of the module, or 0. */
static uint64_t find_symbol(const struct module *module, const char *name)
{
    struct symbol_table tables[TABLE_COUNT];
    prefetch_tables(module->elf, tables);
    size_t length = strlen(name);
    for (const struct symbol_table *table = tables; table < tables + TABLE_COUNT; table++) {
        for (size_t i = 0; i < table->count; i++) {
            struct table_symbol symbol;
            if (symbol_table_read(table, i, &symbol) && strncmp(symbol.name, name, length) == 0 &&
                symbol_name_length(symbol.name) == length)
                return module->bias + symbol.address;
        }
    }
    return 0;
}

/* Only glibc and a static program can have its abort(). */
bool crash_find_abort(const struct stack *stack, size_t *frame)
{
    const struct module *searched[2] = {NULL, NULL}; /* glibc, and the program */
    struct range functions[2] = {{0}};
    for (size_t i = stack->depth; i-- > 0;) {
        const struct module *module = stack->frames[i].module;
        if (!module || !module->elf || !(module->is_main || module_is_c_library(module)))
            continue;
        if (module != searched[module->is_main]) {
            searched[module->is_main] = module;
            functions[module->is_main] = module_function_at(module, find_symbol(module, "abort"));
        }
        if (range_has(functions[module->is_main], stack->frames[i].address)) {
            *frame = i;
            return true;
        }
    }
    return false;
}

static void make_one_line(char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '\n')
        text[--length] = 0;
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    make_printable(text);
}

/* __abort_msg points to the size of a mapping, in 32 bits, and the text follows that. */
void crash_read_abort_message(const struct address_space *space, const struct module *module,
                              char message[ABORT_MESSAGE_SIZE])
{
    static const char ELLIPSIS[] = "...";
    uint64_t variable = find_symbol(module, "__abort_msg"), pointer = 0;
    memset(message, 0, ABORT_MESSAGE_SIZE);
    if (!variable || address_space_read(space, variable, &pointer, sizeof pointer) < 0 || !pointer)
        return;
    address_space_read_some(space, pointer + sizeof(uint32_t), message, ABORT_MESSAGE_SIZE);
    size_t length = strnlen(message, ABORT_MESSAGE_SIZE);
    if (length == ABORT_MESSAGE_SIZE)
        memcpy(message + length - sizeof ELLIPSIS, ELLIPSIS, sizeof ELLIPSIS);
    else
        memset(message + length, 0, ABORT_MESSAGE_SIZE - length);
    make_one_line(message);
}

/* A free chunk's size is also in the first word of the next chunk. It may have been merged with the
 * one before it. */
static bool is_in_free_chunk(const struct address_space *space, uint64_t chunk)
{
    struct chunk_header own, next, merged;
    if (address_space_read(space, chunk, &own, sizeof own) < 0)
        return false;
    uint64_t end = chunk + chunk_size(own.size_and_flags);
    return address_space_read(space, end, &next, sizeof next) == 0 &&
           next.prev_size >= chunk_size(own.size_and_flags) &&
           address_space_read(space, end - next.prev_size, &merged, sizeof merged) == 0 &&
           chunk_size(merged.size_and_flags) == next.prev_size;
}

bool crash_chunk_was_free(const struct address_space *space, const char *message, uint64_t pointer)
{
    /* A write past the end of a live block gives this message too. */
    if (strstr(message, "double free or corruption (!prev)"))
        return is_in_free_chunk(space, pointer - CHUNK_HEADER);
    return strstr(message, "double free detected") ||
           strstr(message, "double free or corruption (fasttop)") ||
           strstr(message, "double free or corruption (top)");
}
