/* The addresses of one file that have been in a stack, and the names that were saved for them when
 * the file was closed. They are all that is left if the file is then removed or overwritten.
 * symbols/name_saver.h saves them. Addresses are the file's own. */
#pragma once

#include "base/vec.h"
#include "symbols/source_line.h"

struct saved_names;

typedef VEC(uint64_t) address_list;

struct saved_names *saved_names_create(void);
void saved_names_destroy(struct saved_names *saved);

/* ---- For the tracing thread alone */

/* The address is in a stack. `saved` may be NULL. */
void saved_names_note(struct saved_names *saved, uint64_t address);

bool saved_names_has_new(const struct saved_names *saved);

/* These give sorted lists, for the caller to free: of the addresses that were noted since the last
 * call, and of all that have no final names. */
address_list saved_names_take_new(struct saved_names *saved);
address_list saved_names_list_unfinished(struct saved_names *saved);

/* ---- For any thread */

/* Final names are as good as they can get. Others come from a symbol table. */
void saved_names_put(struct saved_names *saved, uint64_t address, const struct source_line *lines,
                     size_t count, bool is_final);

/* False if nothing was saved that is good enough. `saved` may be NULL here and below. The strings
 * last as long as it does. */
bool saved_names_get(struct saved_names *saved, uint64_t address, bool only_final,
                     struct source_line lines[NAMER_MAX_LINES], size_t *count);

struct saved_state {
    bool is_saved;         /* the file has been closed, and was intact until then */
    enum name_level level; /* the best that any names were saved at */
};

void saved_names_raise_level(struct saved_names *saved, enum name_level level);
struct saved_state saved_names_state(struct saved_names *saved);

/* The first two enclose a job that saves names. The third waits until there is none. */
void saved_names_begin_job(struct saved_names *saved);
void saved_names_end_job(struct saved_names *saved);
void saved_names_await_jobs(struct saved_names *saved);
