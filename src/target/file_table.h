/* Every ELF file that was seen in a run. Processes that map the same file share its entry. It is
 * closed when the last of them is done with it, and opened again for the next. */
#pragma once

#include <sys/types.h>

#include "symbols/module.h"

/* Where a file is. Through another mount, the same inode is another file to us: an open descriptor
 * keeps its own mount busy. */
struct file_id {
    dev_t device;
    ino_t inode;    /* 0 for an image from memory */
    uint64_t mount; /* 0 before Linux 5.8 */
};

struct stored_file {
    struct elf_file *elf;
    struct saved_names *saved;
    struct file_id id;
    int users;                /* the loaded modules that are of this file */
    struct stored_file *next; /* with the same key in the table */
};

struct file_table;

struct file_table *file_table_create(void);
void file_table_destroy(struct file_table *table);

/* Takes the descriptor over, even on failure. `path` is the process's name for it. */
MUST_CHECK int file_table_open(struct file_table *table, int fd, const char *path,
                               struct stored_file **file, struct failure *why);

/* Takes over an image that was read from memory. One with the same build id may take its place,
 * which saves a copy of the vDSO for each process. Images are never closed. */
struct stored_file *file_table_add_image(struct file_table *table, struct elf_file *elf);

/* Also frees what was read in the background for the file. */
void stored_file_close(struct stored_file *file);

/* Whether the descriptor, which may be -1, is of the file's inode. It closes the descriptor. */
bool stored_file_is_at(const struct stored_file *file, int fd);
