/* One address space: its mappings, the modules that are loaded in it, and its memory. It is only
 * read, through /proc, so the process need not be traced or stopped. */
#pragma once

#include "base/warnings.h"
#include "procfs/memory_handle.h"
#include "target/module_set.h"
#include "target/module_store.h"

struct address_space;
struct reader;

/* It starts out empty. `store` must outlive it. */
struct address_space *address_space_create(struct module_store *store);

/* That of a core file, whose mappings and modules never change. It borrows the reader and the
 * modules. */
struct address_space *address_space_of_core(struct reader *core, const module_list *modules);

/* For a forked child, which has its parent's modules. Its mappings have yet to be read. */
struct address_space *address_space_fork(const struct address_space *parent);

void address_space_destroy(struct address_space *space);

/* See module_set_adopt(). The caller releases the result. */
struct module_set *address_space_adopt_modules(const struct address_space *space);

/* Chooses the thread through which memory and /proc are read from now on. It must be alive: a main
 * thread that has exited shows no memory. */
void address_space_use_thread(struct address_space *space, pid_t tid);

/* Gives it a way to read memory and mappings after we have lost access to the process. The handle
 * must last for as long as either is read. */
void address_space_use_handle(struct address_space *space, const struct memory_handle *handle);

/* Chooses the thread, and reads the mappings again. On failure they are empty, and the result is
 * false. */
bool address_space_read_mappings(struct address_space *space, pid_t tid);

/* As they were last read. The pointer is the same for as long as the address space lasts. */
const struct maps *address_space_mappings(const struct address_space *space);

/* Makes the modules agree with the mappings, and returns whether that changed them. Empty mappings,
 * such as those of a dying process, change nothing. */
bool address_space_update_modules(struct address_space *space);

/* The same for the modules in a range that holds whole ELF images, or none. It reads the mappings
 * there, and leaves address_space_mappings() as they were. Returns false, and changes nothing, if
 * that takes all the mappings. */
MUST_CHECK bool address_space_update_range(struct address_space *space, struct range range);

/* The same for a range that is known to be unmapped. */
MUST_CHECK bool address_space_clear_range(struct address_space *space, struct range range);

/* What the last update did. */
struct module_changes {
    module_list added, removed;
};

const struct module_changes *address_space_changes(const struct address_space *space);

/* Lets the modules' files be closed, as destroying it does. Call it before the process's end can be
 * seen by others, who may then unmount, remove or overwrite those files. Nothing is unwound or
 * hooked until the next address_space_update_modules(). */
void address_space_release_files(struct address_space *space);

/* Warns of each module whose file could not be read, since an allocator in it would go unseen.
 * Returns whether there is any. */
bool modules_warn_of_unreadable(const module_list *modules, struct warnings *warnings);

/* Whether the code of the program or of a library is mapped, but is no module: it was moved in a
 * way that module_place.h cannot follow. */
bool address_space_has_stray_code(const struct address_space *space);

/* Counts the changes to the modules, so that caches can tell when they are stale. */
uint64_t address_space_generation(const struct address_space *space);

/* Counts the modules that were removed or replaced. What is known of an address in a module stays
 * true until this changes. */
uint64_t address_space_unloads(const struct address_space *space);

/* In order of address. */
const module_list *address_space_modules(const struct address_space *space);

/* The module whose code holds the address, or NULL. */
const struct module *address_space_module_at(const struct address_space *space, uint64_t address);

/* The program's own module, or NULL. */
const struct module *address_space_executable(const struct address_space *space);

/* The module that stands for all code outside any file. */
const struct module *address_space_jit_module(const struct address_space *space);

/* The module of the code that we injected (the gate), whose mapping is anonymous; or NULL.
 * address_space_module_at() finds it, but it is not among address_space_modules(). */
void address_space_set_injected(struct address_space *space, const struct module *module);
const struct module *address_space_injected(const struct address_space *space);

/* What the kernel and the modules say of the program. */
struct program_info {
    uint64_t entry;       /* AT_ENTRY; 0 in the midst of an exec */
    uint64_t loader_base; /* AT_BASE; 0 for a static program */
    bool has_go;          /* one of its modules has Go code */
};

struct program_info address_space_program(const struct address_space *space);

/* For reading its memory and mappings. It has no origin. */
struct process_view address_space_view(const struct address_space *space);

/* As memory_handle_read() and memory_handle_read_some(). */
MUST_CHECK int address_space_read(const struct address_space *space, uint64_t address, void *bytes,
                                  size_t size);
size_t address_space_read_some(const struct address_space *space, uint64_t address, void *bytes,
                               size_t size);
