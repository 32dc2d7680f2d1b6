#include "target/core/notes.h"

#include <gelf.h>
#include <stdio.h>
#include <sys/procfs.h>

#include "arch/register_sets.h"

static uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static void add_thread(struct core_notes *notes, const uint8_t *bytes, size_t size)
{
    struct elf_prstatus status;
    struct thread_state thread = {.has_registers = true};
    if (size < sizeof status)
        return;
    memcpy(&status, bytes, sizeof status);
    thread.registers = register_sets_general(status.pr_reg);
    thread.tid = status.pr_pid;
    thread.sp = registers_sp(&thread.registers);
    if (!notes->threads.count)
        notes->signal = status.pr_cursig;
    VEC_PUSH(&notes->threads, thread);
}

/* A thread's other registers follow its NT_PRSTATUS. */
static void add_register_set(struct core_notes *notes, uint32_t type, const uint8_t *bytes,
                             size_t size)
{
    struct thread_state *thread = &notes->threads.items[notes->threads.count - 1];
    register_sets_add(&thread->registers, &thread->vectors, type, bytes, size);
}

static void set_names(struct core_notes *notes, const uint8_t *bytes, size_t size)
{
    struct elf_prpsinfo info;
    if (size < sizeof info)
        return;
    memcpy(&info, bytes, sizeof info);
    notes->pid = info.pr_pid;
    snprintf(notes->name, sizeof notes->name, "%.*s", (int)sizeof info.pr_fname, info.pr_fname);
    snprintf(notes->command, sizeof notes->command, "%.*s", (int)sizeof info.pr_psargs,
             info.pr_psargs);
    size_t length = strlen(notes->command);
    if (length && notes->command[length - 1] == ' ') /* the kernel ends each argument with one */
        notes->command[length - 1] = '\0';
}

static bool is_page_size(uint64_t size)
{
    return size >= CPU_SMALLEST_PAGE && size <= CPU_LARGEST_PAGE && !(size & (size - 1));
}

static void read_auxv(struct core_notes *notes, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i + 1 < size / sizeof(uint64_t); i += 2) {
        uint64_t type = word_at(bytes, i), value = word_at(bytes, i + 1);
        notes->entry = type == AT_ENTRY ? value : notes->entry;
        notes->loader_base = type == AT_BASE ? value : notes->loader_base;
        notes->vdso = type == AT_SYSINFO_EHDR ? value : notes->vdso;
        notes->stack = type == AT_RANDOM ? value : notes->stack;
        notes->page_size = type == AT_PAGESZ && is_page_size(value) ? value : notes->page_size;
    }
}

static int compare_files(const void *a, const void *b)
{
    return compare_u64(((const struct mapped_file *)a)->range.start,
                       ((const struct mapped_file *)b)->range.start);
}

/* The count and the page size; then a start, an end and an offset in pages for each file; then
 * their paths. */
static void add_files(struct core_notes *notes, const uint8_t *bytes, size_t size)
{
    size_t words = size / sizeof(uint64_t);
    if (words < 2 || word_at(bytes, 0) > (words - 2) / 3)
        return;
    size_t count = word_at(bytes, 0);
    const uint8_t *path = bytes + (2 + 3 * count) * sizeof(uint64_t), *end;
    for (size_t i = 0; i < count && (end = memchr(path, 0, (size_t)(bytes + size - path))); i++) {
        VEC_PUSH(&notes->files, {{word_at(bytes, 2 + 3 * i), word_at(bytes, 3 + 3 * i)},
                                 word_at(bytes, 4 + 3 * i) * word_at(bytes, 1),
                                 (const char *)path});
        path = end + 1;
    }
    if (notes->files.count)
        qsort(notes->files.items, notes->files.count, sizeof(struct mapped_file), compare_files);
}

void core_notes_add(struct core_notes *notes, Elf_Data *segment)
{
    GElf_Nhdr note;
    size_t name_at, at;
    for (size_t next = 0; (next = gelf_getnote(segment, next, &note, &name_at, &at));) {
        const uint8_t *bytes = (const uint8_t *)segment->d_buf + at;
        if (note.n_type == NT_PRSTATUS)
            add_thread(notes, bytes, note.n_descsz);
        else if (note.n_type == NT_PRPSINFO)
            set_names(notes, bytes, note.n_descsz);
        else if (note.n_type == NT_AUXV)
            read_auxv(notes, bytes, note.n_descsz);
        else if (note.n_type == NT_FILE)
            add_files(notes, bytes, note.n_descsz);
        else if (notes->threads.count)
            add_register_set(notes, note.n_type, bytes, note.n_descsz);
    }
}

void core_notes_release(struct core_notes *notes)
{
    thread_states_release(&notes->threads);
    VEC_FREE(&notes->files);
}
