#include "session/dry_run.h"

#include "base/log.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/namer.h"

#define POINTS_TRIED 400

static int print_hooks(const struct probe *probe, struct failure *why)
{
    int outcome = 0;
    const char *last_path = "";
    VEC_EACH (hook, hook_table_list(probe_hooks(probe))) {
        if (!call_spec_allocates(&hook->spec) && hook->spec.role != ROLE_FREE)
            continue;
        if (hook->module->path != last_path)
            log_print("%s in %s:",
                      hook->allocator && !hook->signature->is_custom ? hook->allocator
                                                                     : "an allocator",
                      hook->module->path);
        last_path = hook->module->path;
        struct failure refusal;
        int result = hook->state == HOOK_WANTED ? probe_check_hook(probe, hook, &refusal) : 0;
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

/* The share of its code that has unwind rules. */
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

/* Padding and start-up code have no rules, and are much of a small file. */
static const char *describe_unwinding(const struct module *module)
{
    if (!module->elf)
        return "unreadable";
    if (elf_file_is_go(module->elf))
        return "frame pointers";
    double coverage = unwind_coverage(module);
    return coverage > 0.4 ? "good" : coverage > 0.01 ? "partial" : "none";
}

static void print_modules(const struct probe *probe)
{
    static const char *const LEVELS[] = {
        [NAMES_NONE] = "none",
        [NAMES_OF_EXPORTS] = "exported functions",
        [NAMES_OF_FUNCTIONS] = "functions",
        [NAMES_FROM_GO_TABLE] = "Go functions, lines",
        [NAMES_WITH_LINES] = "functions, lines",
    };
    struct namer *namer = namer_create();
    log_print("%-16s %-20s %s", "unwinding", "names", "file");
    VEC_EACH (each, address_space_modules(probe_address_space(probe))) {
        const struct module *module = *each;
        struct name_quality names = namer_quality(namer, module);
        log_print("%-16s %-20s %s%s%s", describe_unwinding(module), LEVELS[names.level],
                  module->path, names.source ? ", with " : "", names.source ? names.source : "");
    }
    namer_destroy(namer);
}

int dry_run_print(const struct probe *probe, struct failure *why)
{
    int result = print_hooks(probe, why);
    log_print("%s", "");
    print_modules(probe);
    return result;
}
