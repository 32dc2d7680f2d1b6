#include "report/alarm.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/units.h"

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
    if (count == 0)
        log_line(LOG_QUIET, "    0x%" PRIx64 " (%s)",
                 frame.address - (frame.module ? frame.module->bias : 0), file);
}

static double bytes_of(const struct run *run, const struct snapshot_row *row)
{
    return row->measures[run->settings.without_frees ? ALLOC_SPACE : INUSE_SPACE].value;
}

/* The largest that is not among the first `count` of `shown`; or NULL. */
static const struct snapshot_row *next_largest(const struct run *run,
                                               const struct snapshot_row **shown, size_t count)
{
    const struct snapshot_row *largest = NULL;
    VEC_EACH (row, &run->snapshot->rows) {
        bool is_new = true;
        for (size_t i = 0; i < count; i++)
            is_new &= shown[i] != row;
        if (is_new && bytes_of(run, row) > (largest ? bytes_of(run, largest) : 0))
            largest = row;
    }
    return largest;
}

void alarm_print(const struct run *run, struct namer *namer)
{
    const struct snapshot_row *shown[STACKS_SHOWN];
    log_warning("%s; the largest stacks so far:", run->ending);
    for (size_t i = 0; i < STACKS_SHOWN && (shown[i] = next_largest(run, shown, i)); i++) {
        const struct process_record *process = &run->processes.items[shown[i]->process];
        log_line(LOG_QUIET, "  %s in %d (%s), from", units_size(bytes_of(run, shown[i])).text,
                 process->pid, process->name);
        for (size_t frame = 0; frame < min_u64(shown[i]->depth, FRAMES_SHOWN); frame++)
            print_frame(shown[i]->frames[frame], namer);
    }
}
