/* libunwind's remote interface reads only the .eh_frame format. So the CIEs and FDEs of
 * .debug_frame are rewritten in that format, and elf_file_bytes() serves them like an extra segment
 * at REWRITTEN_FRAMES_AT, an address that no process can map. */
#include "symbols/dwarf/debug_frame.h"

#include <dwarf.h>

#include "base/clock.h"
#include "base/map.h"
#include "symbols/debug_files/debug_file.h"
#include "symbols/elf/cursor.h"
#include "symbols/elf/sections.h"

#define CIE_ID UINT32_MAX

/* How long the tracing thread waits for a conversion, once for each file. */
#define PATIENCE (200 * MILLISECOND)

struct frame_job {
    struct job job;
    const struct module *module;
    struct rewritten_frames frames;
};

struct rewriter {
    struct rewritten_frames *frames;
    struct map cies; /* from a CIE's offset in .debug_frame, plus one, to its new offset */
};

static void put(struct rewritten_frames *frames, const void *bytes, size_t size)
{
    size_t start = frames->bytes.count;
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(&frames->bytes, 0);
    if (size)
        memcpy(frames->bytes.items + start, bytes, size);
}

#define PUT(frames, type, ...) put(frames, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void end_record(struct rewritten_frames *frames, size_t start, struct cursor instructions)
{
    put(frames, instructions.bytes, instructions.left);
    while (frames->bytes.count % sizeof(uint64_t))
        PUT(frames, uint8_t, DW_CFA_nop);
    uint32_t length = (uint32_t)(frames->bytes.count - start - sizeof length);
    memcpy(frames->bytes.items + start, &length, sizeof length);
}

static void rewrite_cie(struct rewriter *rewriter, uint64_t offset, struct cursor cie)
{
    uint8_t version = CURSOR_READ(&cie, uint8_t);
    bool augmented = cursor_string(&cie)[0];
    if (version >= 4)
        cursor_take(&cie, 2); /* sizes of an address and a segment */
    const uint8_t *factors = cie.bytes;
    cursor_leb128(&cie, false); /* code alignment */
    cursor_leb128(&cie, true);  /* data alignment */
    cursor_leb128(&cie, false); /* the register of the return address */
    if (cie.failed || augmented)
        return;

    struct rewritten_frames *frames = rewriter->frames;
    size_t start = *(size_t *)map_insert(&rewriter->cies, offset + 1) = frames->bytes.count;
    PUT(frames, uint32_t, 0, 0);
    PUT(frames, uint8_t, 1, 'z', 'R', 0);
    put(frames, factors, (size_t)(cie.bytes - factors));
    PUT(frames, uint8_t, 1, DW_EH_PE_pcrel | DW_EH_PE_sdata8);
    end_record(frames, start, cie);
}

static void rewrite_fde(struct rewriter *rewriter, uint64_t cie_offset, struct cursor fde)
{
    const size_t *cie = map_find(&rewriter->cies, cie_offset + 1);
    uint64_t code = CURSOR_READ(&fde, uint64_t), size = CURSOR_READ(&fde, uint64_t);
    if (!cie || fde.failed || code == 0)
        return;
    struct rewritten_frames *frames = rewriter->frames;
    size_t start = frames->bytes.count;
    range_index_add(&frames->index, (struct range){code, code + size}, REWRITTEN_FRAMES_AT + start);
    PUT(frames, uint32_t, 0, (uint32_t)(start + sizeof(uint32_t) - *cie));
    uint64_t here = REWRITTEN_FRAMES_AT + frames->bytes.count;
    PUT(frames, uint64_t, code - here, size);
    PUT(frames, uint8_t, 0); /* no augmentation data */
    end_record(frames, start, fde);
}

static void rewrite(struct section section, struct rewritten_frames *frames)
{
    struct rewriter rewriter = {frames, MAP_OF(size_t)};
    struct cursor rest = {0, section.bytes, section.size, !section.bytes};
    while (!rest.failed && rest.left) {
        uint64_t offset = rest.address;
        uint32_t length = CURSOR_READ(&rest, uint32_t);
        struct cursor record = {0, cursor_take(&rest, length), length, false};
        record.failed = !record.bytes;
        uint32_t cie = CURSOR_READ(&record, uint32_t);
        if (cie == CIE_ID)
            rewrite_cie(&rewriter, offset, record);
        else
            rewrite_fde(&rewriter, cie, record);
    }
    map_clear(&rewriter.cies);
    range_index_seal(&frames->index);
}

static void free_frames(struct rewritten_frames *frames)
{
    range_index_release(&frames->index);
    VEC_FREE(&frames->bytes);
}

static void rewrite_section(struct job *base)
{
    struct frame_job *job = (struct frame_job *)base;
    struct elf_file *own = NULL;
    struct debug_file debug = {0};
    if (job->module->elf->image.has_debug_frame)
        own = module_reopen(job->module);
    else
        debug = debug_file_find(job->module, false);
    rewrite(section_read(own ? own->elf : debug.elf, ".debug_frame"), &job->frames);
    if (own ? !elf_file_is_intact(own) : !debug_file_is_intact(&debug))
        free_frames(&job->frames);
    elf_file_destroy(own);
    debug_file_close(&debug);
}

static void destroy_job(struct job *job)
{
    free_frames(&((struct frame_job *)job)->frames);
    module_drop(((struct frame_job *)job)->module);
    free(job);
}

static struct worker *reader_of(const struct module *module)
{
    return module->origin ? module->origin->background->reader : NULL;
}

static void start_rewriting(const struct module *module)
{
    struct elf_file *file = module->elf;
    if (file->rewritten.ready || file->rewriting)
        return;
    struct frame_job *job = xzalloc(1, sizeof *job);
    job->job.run = rewrite_section;
    job->job.destroy = destroy_job;
    job->module = module_keep(module);
    worker_add(reader_of(module), file->rewriting = &job->job);
}

const struct job *debug_frame_prefetch(const struct module *module)
{
    if (!module->elf->image.has_debug_frame || module->elf->image.is_go)
        return NULL;
    start_rewriting(module);
    return module->elf->rewriting;
}

void debug_frame_release(struct elf_file *file)
{
    job_release(file->rewriting);
    file->rewriting = NULL;
    file->rewritten.ready &= file->rewritten.bytes.count == 0;
    free_frames(&file->rewritten);
}

static void take_result(struct elf_file *file)
{
    struct frame_job *job = (struct frame_job *)file->rewriting;
    file->rewritten = job->frames;
    file->rewritten.ready = true;
    job->frames = (struct rewritten_frames){0};
    job_release(file->rewriting);
    file->rewriting = NULL;
}

bool debug_frame_find_fde(const struct module *module, uint64_t address, struct elf_fde *fde)
{
    struct elf_file *file = module->elf;
    start_rewriting(module);
    if (file->rewriting && worker_wait(reader_of(module), file->rewriting, PATIENCE))
        take_result(file);
    if (!range_index_find(&file->rewritten.index, address, &fde->address))
        return false;
    const uint64_t fields_at = 2 * sizeof(uint32_t);
    uint64_t fields[2];
    memcpy(fields, file->rewritten.bytes.items + (fde->address - REWRITTEN_FRAMES_AT) + fields_at,
           sizeof fields);
    fde->code.start = fde->address + fields_at + fields[0];
    fde->code.end = fde->code.start + fields[1];
    return true;
}
