#include "inspect/survey.h"

#include <stdio.h>

#include "base/log.h"
#include "base/units.h"
#include "inspect/account.h"
#include "inspect/findings/holders.h"
#include "inspect/findings/sample_join.h"
#include "inspect/graph/edges.h"
#include "inspect/graph/leak_passes.h"
#include "inspect/graph/roots.h"

#define MOST_PASSES 60
/* Passes that follow each other more closely would see the same moment. */
#define LEAST_PASS_PERIOD (10 * MILLISECOND)
/* A static program has no other module than itself and the vDSO. */
#define STATIC_MODULES 2
/* What a survey takes however small the heap is: windows, filters and the cache of pages. */
#define BASE_MEMORY (UINT64_C(4) << 20)

struct survey {
    struct survey_request request;
    struct subject subject;
    thread_state_list threads;
    struct module_images images;
    struct kinds kinds;
    struct memory_account account;

    struct pass pass;
    uint64_t blocks_seen;
    struct window window; /* for a census without a graph */
    struct leak_passes leak_passes;
    enum leak_verdict verdict;
    bool was_locked;      /* an arena, in the last pass */
    bool has_old_threads; /* the last pass used the threads of an earlier one */
    /* Those of the first pass, in case a later one is cut short. */
    struct heap_findings *first_findings;

    /* Clauses, or "". */
    char no_holders_reason[sizeof(struct failure)], leak_reason[sizeof(struct failure)];
};

#define SET_REASON(reason, ...) ((reason)[0] ? 0 : snprintf(reason, sizeof(reason), __VA_ARGS__))

static void release_pass(struct pass *pass)
{
    graph_release(&pass->graph);
    census_release(&pass->census);
    free(pass->states);
    pass->states = NULL;
}

/* Past the limit, it only counts. */
static void list_block(void *context, uint64_t address, uint64_t size)
{
    struct survey *survey = context;
    struct graph *graph = &survey->pass.graph;
    graph->lacks_memory |= ++survey->blocks_seen > MOST_BLOCKS;
    if (graph_take_memory(graph, GRAPH_BYTES_PER_BLOCK))
        block_list_add(&graph->blocks, address, size);
}

static void count_block(void *context, uint64_t address, uint64_t size)
{
    struct survey *survey = context;
    uint64_t read_to = size < WINDOW_SIZE / 8 ? address + WINDOW_SIZE : 0;
    const uint64_t *head =
        window_at(&survey->window, address, min_u64(size, KIND_HEAD_BYTES), read_to);
    census_add(&survey->pass.census,
               kinds_classify(&survey->kinds, &survey->pass.graph.filter, head, size), size);
}

/* Walks the heap again, and keeps no list. */
static void take_census_alone(struct survey *survey)
{
    struct heap_reading heap;
    block_list_release(&survey->pass.graph.blocks);
    heap_reading_take(&heap, &survey->subject, survey->request.allocator, count_block, survey);
    heap_reading_release(&heap);
    window_release(&survey->window);
}

static void read_threads(struct survey *survey)
{
    const struct survey_request *request = &survey->request;
    struct failure why;
    if (survey->has_old_threads) {
        VEC_EACH (thread, &survey->threads)
            VEC_FREE(&thread->stack);
        return;
    }
    thread_states_release(&survey->threads);
    if (request->read_threads(request->context, &survey->threads, &why) < 0)
        SET_REASON(survey->leak_reason, "%s", why.cause);
}

static void read_graph(struct survey *survey, const struct heap_reading *heap)
{
    struct graph *graph = &survey->pass.graph;
    struct subject *subject = &survey->subject;
    graph->has_glibc_blocks = heap->has_glibc_blocks;
    block_list_index(&graph->blocks, &graph->filter);
    if (survey->request.stands_still) /* otherwise a sample may be of an earlier block */
        sample_join_note_padding(survey->request.samples, graph);
    progress_begin(
        subject->progress,
        survey->leak_passes.count ? "checking the unreached blocks again" : "following pointers",
        range_list_overlap(&subject->reader->pages.anonymous, (struct range){0, ADDRESS_MASK}));
    roots_read(graph, subject, &heap->map, &survey->images);
    edges_read(graph, subject, &heap->map, &survey->kinds, &survey->pass.census);
}

/* A pointer in memory that cannot be read would be missed, and its block taken for a leak. */
static void check_coverage(struct survey *survey, const struct heap_reading *heap)
{
    const struct reader *reader = survey->subject.reader;
    uint64_t missing = range_list_overlap(&reader->pages.swapped, (struct range){0, ADDRESS_MASK});
    if (missing)
        SET_REASON(survey->leak_reason, "%s of its memory %s, and may hold pointers",
                   units_size((double)missing).text,
                   reader->tid ? "is in swap" : "was cut off the core file");
    if (reader->is_damaged)
        SET_REASON(survey->leak_reason, "the core file is damaged, so pointers may be missing");
    survey->was_locked = heap->map.is_locked;
}

/* Returns whether it gave a whole graph. */
static bool run_pass(struct survey *survey)
{
    struct pass *pass = &survey->pass;
    struct heap_reading heap;
    release_pass(pass);
    read_threads(survey);
    subject_refresh(&survey->subject, &survey->threads);
    address_filter_init(&pass->graph.filter, &survey->subject.reader->maps);
    pass->graph.spare_memory = minus_u64(survey->request.memory, BASE_MEMORY);
    survey->blocks_seen = 0;
    heap_reading_take(&heap, &survey->subject, survey->request.allocator, list_block, survey);
    if (heap.allocator || !survey->account.was_made)
        survey->account = account_of_heap(&survey->subject, &heap);
    pass->allocator = heap.allocator;

    if (!heap.allocator)
        SET_REASON(survey->no_holders_reason, "%s", heap.note);
    else if (pass->graph.lacks_memory)
        take_census_alone(survey);
    else
        read_graph(survey, &heap);
    check_coverage(survey, &heap);
    heap_reading_release(&heap);

    const char *interruption = heap_reading_interruption(&survey->subject);
    if (interruption)
        SET_REASON(survey->no_holders_reason, "%s", interruption);
    if (pass->graph.lacks_memory)
        SET_REASON(
            survey->no_holders_reason,
            "the graph of its %llu blocks does not fit in the %s of memory that can be spared",
            (unsigned long long)survey->blocks_seen,
            units_size((double)survey->request.memory).text);
    return !survey->no_holders_reason[0];
}

static struct heap_findings *report_pass(struct survey *survey)
{
    struct heap_findings *findings = heap_findings_create();
    census_report(&survey->pass.census, &survey->kinds, findings);
    survey->images.allowance.limit = survey->pass.graph.spare_memory;
    if (survey->no_holders_reason[0])
        findings->no_holders_reason = heap_findings_name(findings, survey->no_holders_reason);
    else
        holders_report(&survey->pass, &survey->kinds, survey->request.samples, findings);
    release_pass(&survey->pass);
    return findings;
}

static void keep_first_findings(struct survey *survey)
{
    free(survey->pass.states);
    survey->pass.states = NULL;
    survey->first_findings = report_pass(survey);
}

/* In the midst of malloc or free, chunks are in no list and look leaked. glibc takes no lock while
 * there is only one thread, and jemalloc's locks are not read. */
static bool may_be_in_allocator(const struct survey *survey)
{
    if (survey->was_locked)
        return true;
    VEC_EACH (thread, &survey->threads) {
        if (!thread->has_registers || registers_syscall(&thread->registers) >= 0)
            continue;
        const struct module_image *image =
            module_images_find(&survey->images, registers_pc(&thread->registers));
        if (survey->pass.allocator == HEAP_JEMALLOC
                ? survey->request.resume != NULL
                : survey->threads.count == 1 && image &&
                      (module_is_c_library(image->module) ||
                       survey->images.list.count <= STATIC_MODULES))
            return true;
    }
    return false;
}

/* Where every block was sampled, one that was not is inherited, or is in the allocator's hands. */
static bool judges_only_samples(const struct survey *survey)
{
    const struct survey_request *request = &survey->request;
    return request->has_every_sample && (request->is_forked || may_be_in_allocator(survey));
}

/* LEAKS_NOT_CHECKED means that it takes another pass, here and below. */
static enum leak_verdict judge_still(struct survey *survey)
{
    const struct leak_passes *passes = &survey->leak_passes;
    if (!passes->candidates.count || passes->is_unchanged || !may_be_in_allocator(survey) ||
        judges_only_samples(survey))
        return LEAKS_EXACT;
    if (survey->request.resume && passes->count < MOST_PASSES)
        return LEAKS_NOT_CHECKED;
    SET_REASON(survey->leak_reason, "a thread may have been stopped inside malloc or free%s",
               survey->request.samples && !survey->request.resume ? "; a launch with -r 1 can tell"
                                                                  : "");
    return LEAKS_UNSETTLED;
}

/* A stop restarts the timeouts of some calls, so only the first pass and the last make one. A block
 * that has come to rest in a register meanwhile is found by the last. */
static enum leak_verdict judge_running(struct survey *survey, uint64_t duration)
{
    const struct leak_passes *passes = &survey->leak_passes;
    unsigned needed = leak_passes_still_needed(passes, duration);
    if (!passes->candidates.count || (!needed && !survey->has_old_threads))
        return LEAKS_LIKELY;
    survey->has_old_threads = needed > 1;
    if (passes->count < MOST_PASSES)
        return LEAKS_NOT_CHECKED;
    SET_REASON(survey->leak_reason, "its pointers move too fast; --pause gives an exact answer");
    return LEAKS_UNSETTLED;
}

/* The first pass has been made. */
static enum leak_verdict check_leaks(struct survey *survey, uint64_t pass_start)
{
    bool stands_still = survey->request.stands_still;
    while (!survey->leak_reason[0]) {
        survey->pass.states =
            leak_passes_add(&survey->leak_passes, &survey->pass.graph, judges_only_samples(survey));
        uint64_t duration = clock_now() - pass_start;
        log_debug("a pass over %u blocks took %.1f ms, and left %zu that may leak",
                  graph_size(&survey->pass.graph), (double)duration / MILLISECOND,
                  survey->leak_passes.candidates.count);
        enum leak_verdict verdict =
            stands_still ? judge_still(survey) : judge_running(survey, duration);
        if (verdict != LEAKS_NOT_CHECKED)
            return verdict;
        if (stands_still) {
            survey->request.resume(survey->request.context);
            pass_start = clock_now();
        }
        if (!survey->first_findings)
            keep_first_findings(survey);
        struct timespec next = clock_timespec(pass_start + LEAST_PASS_PERIOD);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
        pass_start = clock_now();
        if (!run_pass(survey))
            break;
    }
    return LEAKS_UNDECIDED;
}

struct survey *survey_run(const struct survey_request *request)
{
    struct survey *survey = xzalloc(1, sizeof *survey);
    survey->request = *request;
    survey->subject = (struct subject){request->reader, .progress = request->progress};
    survey->pass.signature_counts = MAP_OF(struct block_count);
    survey->window.reader = request->reader;
    module_images_init(&survey->images, request->modules);
    kinds_init(&survey->kinds, &survey->images, request->reader);
    uint64_t start = clock_now();
    bool has_graph = run_pass(survey);
    if (request->checks_leaks)
        survey->verdict = has_graph ? check_leaks(survey, start) : LEAKS_UNDECIDED;
    return survey;
}

struct memory_account survey_account(const struct survey *survey)
{
    return survey->account;
}

/* A fork does not copy the page tables of shared memory. */
static bool has_unseen_shared_memory(const struct reader *reader)
{
    VEC_EACH (mapping, &reader->maps.mappings) {
        if (mapping->shared && mapping->writable && mapping->deleted &&
            !account_is_our_mapping(mapping) &&
            !range_list_overlap(&reader->pages.resident, mapping->range))
            return true;
    }
    return false;
}

static void destroy(struct survey *survey)
{
    release_pass(&survey->pass);
    map_clear(&survey->pass.signature_counts);
    heap_findings_release(survey->first_findings);
    VEC_FREE(&survey->leak_passes.candidates);
    kinds_release(&survey->kinds);
    module_images_release(&survey->images);
    subject_release(&survey->subject);
    thread_states_release(&survey->threads);
    free(survey);
}

struct heap_findings *survey_finish(struct survey *survey)
{
    VEC_FREE(&survey->leak_passes.candidates);
    struct heap_findings *findings = survey->no_holders_reason[0] && survey->first_findings
                                         ? heap_findings_share(survey->first_findings)
                                         : report_pass(survey);
    const char *reason =
        survey->no_holders_reason[0] ? survey->no_holders_reason : survey->leak_reason;
    findings->leaks.verdict = survey->verdict;
    findings->leaks.passes = survey->leak_passes.count;
    if (survey->verdict == LEAKS_UNDECIDED || survey->verdict == LEAKS_UNSETTLED)
        findings->leaks.reason = heap_findings_name(findings, reason);
    if (findings->leaks.leaked.blocks && !survey->request.has_every_sample &&
        has_unseen_shared_memory(survey->subject.reader))
        warnings_add(&findings->warnings,
                     "it shares memory that it has not touched, which was not read; a "
                     "block that only such memory points to counts as leaked");
    if (survey->images.allowance.needed)
        warnings_add(&findings->warnings, "too little memory was left to read DWARF, so members of "
                                          "variables have no names");
    destroy(survey);
    return findings;
}
