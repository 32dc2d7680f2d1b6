#include "session/dry_run.h"

#include "base/log.h"
#include "hooks/gaps.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/namer.h"

#define POINTS_TRIED 400

static void print_hook(const struct hook *hook, bool is_covered, const struct failure *refusal)
{
    const char *name = hook->signature->name;
    if (is_covered)
        log_print("  %-32s seen in the function that it goes on to", name);
    else if (refusal)
        log_print("  %-32s cannot be hooked: %s", name, refusal->cause);
    else if (hook->spec.role == ROLE_OPAQUE)
        log_print("  %-32s a call would be reported, but not counted", name);
    else
        log_print("  %-32s would be hooked", name);
}

static int print_hooks(const struct probe *probe, struct warnings *gaps, struct failure *why)
{
    int outcome = 0;
    const char *last_path = "";
    const hook_list *hooks = hook_table_list(probe_hooks(probe));
    VEC_EACH (hook, hooks) {
        if (hook->spec.role == ROLE_LOADER)
            continue;
        if (hook->module->path != last_path)
            log_print("%s in %s:",
                      hook->allocator && !hook->signature->is_custom ? hook->allocator
                                                                     : "an allocator",
                      hook->module->path);
        last_path = hook->module->path;
        struct failure refusal;
        int result = hook->state == HOOK_WANTED ? probe_check_hook(probe, hook, &refusal) : 0;
        bool is_covered = hook->state == HOOK_SKIPPED ||
                          (result < 0 && !hook->signature->is_for_residency &&
                           gaps_hook_is_covered(hook, hooks, probe_address_space(probe)));
        print_hook(hook, is_covered, result < 0 ? &refusal : NULL);
        if (result == 0)
            continue;
        failure_wrap(&refusal, result, "cannot hook %s in %s", hook->signature->name,
                     hook->module->path);
        if (hook->signature->essential && !hook->leads_to_hook && outcome == 0) {
            *why = refusal;
            outcome = result;
        } else if (!is_covered && !hook->signature->is_for_residency) {
            gaps_add_unplaced(gaps, &refusal);
        }
    }
    return outcome;
}

static void print_gaps(const struct warnings *gaps)
{
    if (gaps->count)
        log_print("\nNo figure would be exact:");
    VEC_EACH (gap, gaps)
        log_print("  %s", *gap);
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
    struct warnings gaps = {0};
    hook_table_report_gaps(probe_hooks(probe), &gaps);
    int result = print_hooks(probe, &gaps, why);
    print_gaps(&gaps);
    warnings_release(&gaps);
    log_print("%s", "");
    print_modules(probe);
    return result;
}
