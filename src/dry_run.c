#include "dry_run.h"

#include <stdio.h>

#include "base/log.h"
#include "symbols/debug_frame.h"
#include "symbols/namer.h"

#define POINTS_TRIED 400

static int print_hooks(struct probe *probe, pid_t tid, struct failure *why)
{
    int outcome = 0;
    const struct module *module = NULL;
    VEC_EACH (hook, &probe->hooks) {
        if (!meaning_allocates(&hook->meaning) && hook->meaning.role != ROLE_FREE)
            continue;
        if (hook->module != module)
            log_print("%s in %s:",
                      hook->allocator && !hook->signature->is_custom ? hook->allocator
                                                                     : "an allocator",
                      hook->module->path);
        module = hook->module;
        struct failure refusal;
        int result = hook->state == HOOK_WANTED ? probe_rehearse(probe, hook, tid, &refusal) : 0;
        if (hook->state == HOOK_SKIPPED || (result < 0 && hook->leads_to_hook))
            log_print("  %-32s seen in the function that it goes on to", hook->signature->name);
        else
            log_print("  %-32s %s%s", hook->signature->name,
                      result < 0 ? "cannot be hooked: " : "would be hooked",
                      result < 0 ? refusal.cause : "");
        if (result < 0 && !hook->leads_to_hook && hook->signature->essential && outcome == 0) {
            *why = refusal;
            outcome = failure_wrap(why, result, "cannot hook %s in %s", hook->signature->name,
                                   hook->module->path);
        }
    }
    return outcome;
}

/* The share of its code that has unwind rules. Padding has none, so 90% is as good as all. */
static double unwind_coverage(const struct module *module)
{
    size_t count, tried = 0, covered = 0;
    const struct elf_segment *segment = elf_file_segments(module->elf, &count);
    struct range text = elf_file_text(module->elf);
    for (; count > 0 && text.start == text.end; count--, segment++) {
        if (segment->executable)
            text = (struct range){segment->address, segment->address + segment->file_size};
    }
    for (struct elf_fde fde; tried < POINTS_TRIED; tried++) {
        uint64_t address = text.start + (text.end - text.start) * tried / POINTS_TRIED;
        covered += elf_file_find_fde(module->elf, address, &fde) ||
                   debug_frame_find_fde(module, address, &fde);
    }
    return (double)covered / (double)tried;
}

static void print_modules(const struct probe *probe)
{
    static const char *const LEVELS[] = {
        [NAMES_NONE] = "none",
        [NAMES_OF_EXPORTS] = "exported functions",
        [NAMES_OF_FUNCTIONS] = "functions",
        [NAMES_OF_GO] = "Go functions, lines",
        [NAMES_WITH_LINES] = "functions, lines",
    };
    struct namer *namer = namer_create();
    log_print("%-16s %-20s %s", "unwinding", "names", "file");
    VEC_EACH (each, &probe->loaded.modules) {
        const struct module *module = *each;
        char unwinding[32] = "unreadable";
        if (module->elf && elf_file_is_go(module->elf))
            snprintf(unwinding, sizeof unwinding, "frame pointers");
        else if (module->elf)
            snprintf(unwinding, sizeof unwinding, "%.0f%% of code", 100 * unwind_coverage(module));
        struct name_quality names = namer_quality(namer, module);
        log_print("%-16s %-20s %s%s%s", unwinding, LEVELS[names.level], module->path,
                  names.source ? ", with " : "", names.source ? names.source : "");
    }
    namer_destroy(namer);
}

int dry_run_print(struct probe *probe, pid_t tid, struct failure *why)
{
    int result = print_hooks(probe, tid, why);
    log_print("%s", "");
    print_modules(probe);
    return result;
}
