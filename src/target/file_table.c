#include "target/file_table.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "symbols/dwarf/debug_frame.h"
#include "symbols/prefetch.h"
#include "symbols/saved_names.h"

struct file_table {
    struct map lists; /* of stored_file, by a hash of the path and the contents, or the build id */
};

struct file_table *file_table_create(void)
{
    return xcopy(&(struct file_table){MAP_OF(struct stored_file *)}, sizeof(struct file_table));
}

void file_table_destroy(struct file_table *table)
{
    MAP_EACH (slot, &table->lists) {
        struct stored_file **list = map_value_at(&table->lists, slot);
        for (struct stored_file *file; (file = *list); free(file)) {
            *list = file->next;
            elf_file_destroy(file->elf);
            saved_names_destroy(file->saved);
        }
    }
    map_clear(&table->lists);
    free(table);
}

static struct file_id id_of(int fd)
{
    struct statx status = {0};
    statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status);
    return (struct file_id){makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino,
                            status.stx_mask & STATX_MNT_ID ? status.stx_mnt_id : 0};
}

static struct stored_file **list_for(struct file_table *table, const char *text, uint64_t number)
{
    return map_insert(&table->lists, (hash_bytes(text, strlen(text)) + number) | 1);
}

static struct stored_file *add(struct stored_file **list, struct elf_file *elf, struct file_id id)
{
    struct stored_file file = {elf, saved_names_create(), id, .next = *list};
    return *list = xcopy(&file, sizeof file);
}

int file_table_open(struct file_table *table, int fd, const char *path, struct stored_file **file,
                    struct failure *why)
{
    struct file_id id = id_of(fd);
    struct file_stamp stamp = file_stamp_take(fd);
    uint64_t fingerprint = file_fingerprint(fd, stamp.size);
    struct stored_file **list = list_for(table, path, fingerprint);
    for (*file = *list; *file; *file = (*file)->next) {
        if (memcmp(&(*file)->id, &id, sizeof id) == 0 && elf_file_is_intact((*file)->elf)) {
            close(fd);
            return 0;
        }
    }
    for (*file = *list; *file; *file = (*file)->next) {
        if (elf_file_resume((*file)->elf, fd, stamp, fingerprint)) {
            (*file)->id = id;
            return 0;
        }
    }
    struct elf_file *elf;
    int result = elf_file_open(fd, &elf, why);
    if (result == 0)
        *file = add(list, elf, id);
    return result;
}

struct stored_file *file_table_add_image(struct file_table *table, struct elf_file *elf)
{
    const char *id = elf_file_build_id(elf);
    struct stored_file **list = list_for(table, id, 0);
    if (!id[0] || !*list || strcmp(elf_file_build_id((*list)->elf), id) != 0)
        return add(list, elf, (struct file_id){0});
    elf_file_destroy(elf);
    return *list;
}

void stored_file_close(struct stored_file *file)
{
    prefetch_release(file->elf);
    debug_frame_release(file->elf);
    elf_file_close(file->elf);
}

bool stored_file_is_at(const struct stored_file *file, int fd)
{
    if (fd < 0)
        return false;
    struct file_id id = id_of(fd);
    close(fd);
    return id.device == file->id.device && id.inode == file->id.inode;
}
