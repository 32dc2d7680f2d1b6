#include "report/alarm.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/map.h"
#include "base/units.h"
#include "output/printable.h"

#define STACKS_SHOWN 3
#define FRAMES_SHOWN 12

static void print_frame(struct frame frame, struct namer *namer)
{
    struct source_line lines[NAMER_MAX_LINES];
    size_t count = namer_describe(namer, frame.module, frame.address, lines);
    const char *file =
        frame.module && !frame.module->is_jit ? basename(frame.module->path) : "generated code";
    for (size_t i = 0; i < count; i++) {
        if (lines[i].line)
            log_line(LOG_QUIET, "    %s (%s:%" PRIu32 ")", lines[i].function, lines[i].file,
                     lines[i].line);
        else
            log_line(LOG_QUIET, "    %s (%s)", lines[i].function, file);
    }
    const struct module *module = frame.module;
    if (count == 0 && module && !module->is_jit) /* as describe_function() writes it */
        log_line(LOG_QUIET, "    %s+0x%" PRIx64, file,
                 frame.address - module->code.start + module->file_offset);
    else if (count == 0)
        log_line(LOG_QUIET, "    0x%" PRIx64 " (%s)", frame.address, file);
}

struct large_stack {
    const struct process_info *process;
    struct stack_trace stack;
    double bytes;
    const struct resident_mapping *mapping; /* NULL for blocks */
};

/* Keeps `largest` in descending order. */
static void keep_if_large(struct large_stack largest[STACKS_SHOWN], struct large_stack candidate)
{
    for (size_t i = STACKS_SHOWN; i-- > 0 && candidate.bytes > largest[i].bytes;) {
        if (i + 1 < STACKS_SHOWN)
            largest[i + 1] = largest[i];
        largest[i] = candidate;
    }
}

/* Equal stacks of a snapshot share their frames. */
static uint64_t key_of(const struct snapshot_row *row)
{
    return hash_mix((uintptr_t)row->stack.frames + hash_mix(row->size_class)) | 1;
}

/* A stack and size class has a row for each thread label. */
static void keep_largest_of(struct large_stack largest[STACKS_SHOWN],
                            const struct recorded_process *process, enum sample_type_id type)
{
    const snapshot_row_list *rows = snapshot_rows(process->snapshot);
    struct map sums = MAP_OF(double);
    VEC_EACH (row, rows) {
        if (row->values[type].value > 0)
            *(double *)map_insert(&sums, key_of(row)) += row->values[type].value;
    }
    VEC_EACH (row, rows) {
        double bytes;
        if (map_remove(&sums, key_of(row), &bytes))
            keep_if_large(largest,
                          (struct large_stack){&process->info, row->stack, .bytes = bytes});
    }
    map_clear(&sums);
    if (!process->residency)
        return;
    VEC_EACH (mapping, &process->residency->mappings)
        keep_if_large(largest, (struct large_stack){&process->info, mapping->stack,
                                                    mapping->bytes.value, mapping});
}

void alarm_print(const char *reason, const struct recording *recording, struct namer *namer)
{
    log_warning("%s; the largest stacks so far:", reason);
    enum sample_type_id type = recording->run.has_frees ? INUSE_SPACE : ALLOC_SPACE;
    struct large_stack largest[STACKS_SHOWN] = {0};
    VEC_EACH (process, &recording->processes)
        keep_largest_of(largest, process, type);
    for (const struct large_stack *each = largest; each < largest + STACKS_SHOWN && each->process;
         each++) {
        log_line(LOG_QUIET, "  %s %sin %d (%s), from", units_size(each->bytes).text,
                 each->mapping ? "of mappings " : "", each->process->pid, each->process->name);
        if (each->mapping && each->mapping->name) {
            char *name = xstring(each->mapping->name);
            make_printable(name);
            log_line(LOG_QUIET, "    %s", name);
            free(name);
        }
        for (size_t frame = 0; frame < min_u64(each->stack.depth, FRAMES_SHOWN); frame++)
            print_frame(each->stack.frames[frame], namer);
    }
}
