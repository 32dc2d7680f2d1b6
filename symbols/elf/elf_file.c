/* Opens an ELF file, and reads its program headers. */
#include "symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/elf/elf_image.h"
#include "symbols/elf/sections.h"

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

static void ensure_libelf(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
}

Elf *elf_map(int fd)
{
    ensure_libelf();
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t size;
    char *bytes = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : NULL;
    if (bytes) /* a helper process of ours would keep the file busy */
        madvise(bytes, size, MADV_DONTFORK);
    return elf;
}

static void add_segment(struct elf_image *image, const GElf_Phdr *header)
{
    if (header->p_memsz > UINT64_MAX - header->p_vaddr)
        return;
    uint64_t in_file = image->size - min_u64(header->p_offset, image->size);
    struct elf_segment segment = {
        .address = header->p_vaddr,
        .memory_size = header->p_memsz,
        .offset = header->p_offset,
        .file_size = min_u64(min_u64(header->p_filesz, header->p_memsz), in_file),
        .executable = header->p_flags & PF_X,
        .writable = header->p_flags & PF_W,
    };
    VEC_PUSH(&image->segments, segment);
}

struct build_id build_id_of(const void *bytes, size_t size)
{
    struct build_id id = {""};
    for (size_t i = 0; i < size && size <= BUILD_ID_MAX_BYTES; i++)
        snprintf(id.text + 2 * i, sizeof "ff", "%02x", ((const uint8_t *)bytes)[i]);
    return id;
}

static void read_build_id(struct elf_image *image, Elf *elf, const GElf_Phdr *header)
{
    Elf_Data *notes = elf_getdata_rawchunk(elf, (int64_t)header->p_offset, header->p_filesz,
                                           header->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t next = 0, name_at, id_at;
    while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &id_at)) > 0) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
            memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
            continue;
        image->build_id = build_id_of(bytes + id_at, note.n_descsz);
        return;
    }
}

static void read_program_headers(struct elf_image *image, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        struct range range = {header.p_vaddr, header.p_vaddr + header.p_filesz};
        if (header.p_type == PT_LOAD)
            add_segment(image, &header);
        else if (header.p_type == PT_DYNAMIC)
            image->dynamic = range;
        else if (header.p_type == PT_GNU_EH_FRAME)
            image->eh_frame_hdr = range;
        else if (header.p_type == PT_NOTE && !image->build_id.text[0])
            read_build_id(image, elf, &header);
    }
}

static void read_section_headers(struct elf_image *image, Elf *elf)
{
    image->is_go = section_exists(elf, ".go.buildinfo") || section_exists(elf, ".note.go.buildid");
    image->has_dwarf = sections_have_dwarf(elf);
    image->has_debug_frame = section_exists(elf, ".debug_frame");
    image->symtab_size = sections_symtab_size(elf);
    const char *link = dwelf_elf_gnu_debuglink(elf, &image->debug_checksum);
    image->debug_link = link ? xstring(link) : NULL;
}

static int read_headers(struct elf_file *file, struct failure *why)
{
    struct elf_image *image = &file->image;
    Elf *elf = file->elf;
    if (!elf)
        return fail(why, EIO, "it cannot be read as an ELF file: %s", elf_errmsg(-1));

    GElf_Ehdr header;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return fail(why, ENOEXEC, "it is not an ELF file");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != NATIVE_ORDER)
        return fail(why, ENOEXEC, "it is not a 64-bit ELF file in this machine's byte order");
    if (image->fd >= 0)
        image->bytes = (const uint8_t *)elf_rawfile(elf, &image->size);
    if (!image->bytes)
        return fail(why, EIO, "it cannot be mapped: %s", elf_errmsg(-1));

    image->entry = header.e_entry;
    read_program_headers(image, elf);
    read_section_headers(image, elf);
    return image->segments.count > 0 ? 0 : fail(why, ENOEXEC, "it has no loadable segment");
}

static int create(struct elf_image image, struct elf_file **file, struct failure *why)
{
    *file = xzalloc(1, sizeof **file);
    (*file)->image = image;
    pthread_mutex_init(&(*file)->lock, NULL);
    if (image.fd >= 0) {
        (*file)->stamp = file_stamp_take(image.fd);
        (*file)->image.fingerprint = file_fingerprint(image.fd, (*file)->stamp.size);
        (*file)->elf = elf_map(image.fd);
    } else {
        ensure_libelf();
        (*file)->elf = elf_memory((char *)image.bytes, image.size);
    }
    int result = read_headers(*file, why);
    if (result < 0) {
        elf_file_destroy(*file);
        *file = NULL;
    }
    return result;
}

int elf_file_open(int fd, struct elf_file **file, struct failure *why)
{
    return create((struct elf_image){.fd = fd}, file, why);
}

int elf_file_from_memory(const void *bytes, size_t size, struct elf_file **file,
                         struct failure *why)
{
    struct elf_image image = {.fd = -1, .bytes = xcopy(bytes, size), .size = size};
    return create(image, file, why);
}

struct elf_file *elf_file_adopt(void *bytes, size_t size)
{
    struct elf_file *file;
    struct failure why;
    create((struct elf_image){.fd = -1, .bytes = bytes, .size = size}, &file, &why);
    return file;
}

/* Timestamps tell apart the builds that have no id. One that has may be copied or touched. */
static bool has_contents_of(struct elf_file *file, struct file_stamp stamp, uint64_t fingerprint)
{
    pthread_mutex_lock(&file->lock);
    bool is_as_old = stamp.modified == file->stamp.modified;
    pthread_mutex_unlock(&file->lock);
    return stamp.size == file->image.size && fingerprint == file->image.fingerprint &&
           (is_as_old || file->image.build_id.text[0]);
}

struct elf_file *elf_file_open_same(struct elf_file *file, int fd)
{
    struct elf_file *other;
    struct failure why;
    if (fd < 0 || elf_file_open(fd, &other, &why) < 0)
        return NULL;
    if (has_contents_of(file, other->stamp, other->image.fingerprint))
        return other;
    elf_file_destroy(other);
    return NULL;
}

struct elf_file *elf_file_duplicate(struct elf_file *file)
{
    pthread_mutex_lock(&file->lock);
    const uint8_t *in_memory = file->image.fd < 0 ? file->image.bytes : NULL;
    int fd = fcntl(file->image.fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&file->lock);
    /* libelf edits the section headers of an image in memory when it decompresses a section. */
    return in_memory ? elf_file_adopt(xcopy(in_memory, file->image.size), file->image.size)
                     : elf_file_open_same(file, fd);
}

static void set_contents(struct elf_file *file, int fd, Elf *elf, struct file_stamp stamp)
{
    pthread_mutex_lock(&file->lock);
    file->image.fd = fd;
    file->image.bytes = elf ? (const uint8_t *)elf_rawfile(elf, NULL) : NULL;
    file->stamp = stamp;
    pthread_mutex_unlock(&file->lock);
    file->elf = elf;
    range_index_release(&file->unwind.index);
    file->unwind = (struct unwind_tables){0};
}

void elf_file_close(struct elf_file *file)
{
    int fd = file->image.fd;
    Elf *elf = file->elf;
    if (fd < 0)
        return;
    set_contents(file, -1, NULL, file->stamp);
    elf_end(elf);
    close(fd);
}

bool elf_file_resume(struct elf_file *file, int fd, struct file_stamp stamp, uint64_t fingerprint)
{
    if (file->elf || !has_contents_of(file, stamp, fingerprint))
        return false;
    Elf *elf = elf_map(fd);
    size_t size = 0;
    if (!elf || !elf_rawfile(elf, &size) || size != file->image.size) {
        elf_end(elf);
        return false;
    }
    if (!file_stamps_match(&stamp, &file->stamp))
        memo_clear(&file->memo);
    set_contents(file, fd, elf, stamp);
    return true;
}

bool elf_file_is_intact(const struct elf_file *file)
{
    return file->elf && (file->image.fd < 0 || file_stamp_holds(&file->stamp, file->image.fd));
}

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    elf_file_close(file);
    elf_end(file->elf);
    free((void *)file->image.bytes);
    memo_clear(&file->memo);
    job_release(file->reading);
    job_release(file->download);
    job_release(file->rewriting);
    range_index_release(&file->unwind.index);
    range_index_release(&file->rewritten.index);
    VEC_FREE(&file->rewritten.bytes);
    VEC_FREE(&file->image.segments);
    free(file->image.debug_link);
    free(file);
}

const char *elf_file_build_id(const struct elf_file *file)
{
    return file->image.build_id.text;
}

uint64_t elf_file_entry(const struct elf_file *file)
{
    return file->image.entry;
}

bool elf_file_is_go(const struct elf_file *file)
{
    return file->image.is_go;
}

const struct elf_segment *elf_file_segments(const struct elf_file *file, size_t *count)
{
    *count = file->image.segments.count;
    return file->image.segments.items;
}

const uint8_t *elf_image_bytes(const struct elf_image *image, uint64_t address, size_t *available)
{
    VEC_EACH (segment, &image->segments) {
        uint64_t within = address - segment->address;
        if (image->bytes && within < segment->file_size) {
            *available = segment->file_size - within;
            return image->bytes + segment->offset + within;
        }
    }
    *available = 0;
    return NULL;
}

const uint8_t *elf_file_bytes(const struct elf_file *file, uint64_t address, size_t *available)
{
    uint64_t within = address - REWRITTEN_FRAMES_AT;
    if (within >= file->rewritten.bytes.count)
        return elf_image_bytes(&file->image, address, available);
    *available = file->rewritten.bytes.count - within;
    return file->rewritten.bytes.items + within;
}

void elf_file_copy(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
    memset(bytes, 0, size);
    if (file->image.bytes && offset < file->image.size)
        memcpy(bytes, file->image.bytes + offset, min_u64(size, file->image.size - offset));
}

struct range elf_file_text(const struct elf_file *file)
{
    struct section text = section_read(file->elf, ".text");
    return (struct range){text.address, text.address + text.size};
}
