/* Opens an ELF file, and reads its program headers. */
#include "symbols/elf/elf_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "symbols/elf/elf_image.h"
#include "symbols/elf/sections.h"

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

struct elf_handle elf_handle_open(const struct elf_image *image)
{
    if (image->fd >= 0)
        return (struct elf_handle){.elf = elf_begin(image->fd, ELF_C_READ_MMAP, NULL)};
    /* Each handle gets its own copy of an in-memory image, because libelf edits the section headers
     * in place when it decompresses a section. */
    void *copy = xcopy(image->bytes, image->size);
    return (struct elf_handle){elf_memory(copy, image->size), copy};
}

void elf_handle_close(struct elf_handle *handle)
{
    elf_end(handle->elf);
    free(handle->copy);
    *handle = (struct elf_handle){0};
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

static int read_headers(struct elf_file *file, struct failure *why)
{
    struct elf_image *image = &file->image;
    elf_version(EV_CURRENT);
    file->handle = elf_handle_open(image);
    Elf *elf = file->handle.elf;
    if (!elf)
        return fail(why, ENOEXEC, "it cannot be read as an ELF file: %s", elf_errmsg(-1));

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
    image->is_go = section_exists(elf, ".go.buildinfo") || section_exists(elf, ".note.go.buildid");
    return image->segments.count > 0 ? 0 : fail(why, ENOEXEC, "it has no loadable segment");
}

static int create(struct elf_image image, struct elf_file **file, struct failure *why)
{
    *file = xzalloc(1, sizeof **file);
    (*file)->image = image;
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

void elf_file_destroy(struct elf_file *file)
{
    if (!file)
        return;
    range_index_release(&file->unwind.index);
    range_index_release(&file->rewritten.index);
    VEC_FREE(&file->rewritten.bytes);
    elf_handle_close(&file->handle);
    VEC_FREE(&file->image.segments);
    if (file->image.fd >= 0)
        close(file->image.fd);
    else
        free((void *)file->image.bytes);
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
        if (within < segment->file_size) {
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
    if (offset < file->image.size)
        memcpy(bytes, file->image.bytes + offset, min_u64(size, file->image.size - offset));
}

struct range elf_file_text(const struct elf_file *file)
{
    struct section text = section_read(file->handle.elf, ".text");
    return (struct range){text.address, text.address + text.size};
}
