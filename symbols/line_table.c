#include "symbols/line_table.h"

struct span {
    size_t first, count;
};

struct line_table line_table_empty(void)
{
    struct line_table table = {0};
    table.by_address = MAP_OF(struct span);
    return table;
}

void line_table_release(struct line_table *table)
{
    map_clear(&table->by_address);
    VEC_FREE(&table->lines);
    intern_clear(&table->strings);
}

static const char *keep(struct line_table *table, const char *text)
{
    return intern_text(&table->strings, text, strlen(text));
}

void line_table_put(struct line_table *table, uint64_t address, const struct source_line *lines,
                    size_t count)
{
    *(struct span *)map_insert(&table->by_address, address_key(address)) =
        (struct span){table->lines.count, count};
    for (const struct source_line *line = lines; line < lines + count; line++)
        VEC_PUSH(&table->lines, {keep(table, line->function), keep(table, line->system_name),
                                 keep(table, line->file), line->line, line->start_line});
}

bool line_table_get(const struct line_table *table, uint64_t address,
                    struct source_line lines[NAMER_MAX_LINES], size_t *count)
{
    const struct span *span = map_find(&table->by_address, address_key(address));
    if (!span)
        return false;
    for (*count = 0; *count < span->count; ++*count)
        lines[*count] = table->lines.items[span->first + *count];
    return true;
}
