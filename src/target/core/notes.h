/* What the notes of a core file say about its process. */
#pragma once

#include <libelf.h>

#include "target/thread_state.h"

struct mapped_file {
    struct range range;
    uint64_t offset;
    const char *path; /* it points into the note */
};

/* All zeros is a core file with no notes. */
struct core_notes {
    pid_t pid;
    int signal; /* that ended the process, or 0 */
    char name[17], command[81];
    uint64_t entry, loader_base, stack; /* `stack` is some address in the main thread's stack */
    uint64_t vdso;
    uint64_t page_size; /* one that this CPU can have, or 0 */
    thread_state_list threads;
    VEC(struct mapped_file) files;
};

/* Adds the notes of one PT_NOTE segment. A damaged note is left out. */
void core_notes_add(struct core_notes *notes, Elf_Data *segment);

void core_notes_release(struct core_notes *notes);
