#include "target/core/core_file.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/range_index.h"
#include "base/text.h"

struct segment {
    struct range range;
    uint64_t offset, file_size;
    uint32_t flags;
};

struct core_file {
    struct reader reader;
    int fd;
    uint64_t size, expected_size;
    Elf *elf;
    VEC(struct segment) segments;  /* in order of address, and not overlapping */
    struct range_index by_address; /* of the segments, as far as the file has them */
    struct core_notes notes;
};

static void core_read(struct reader *reader, uint64_t address, void *bytes, size_t size)
{
    struct core_file *core = (struct core_file *)reader;
    memset(bytes, 0, size);
    RANGE_EACH_PART (part, &reader->pages.resident, (struct range){address, address + size}) {
        for (uint64_t at = part.start, index, length;
             at < part.end && range_index_find(&core->by_address, at, &index); at += length) {
            const struct segment *segment = &core->segments.items[index];
            length = min_u64(part.end, segment->range.start + segment->file_size) - at;
            if (pread(core->fd, (uint8_t *)bytes + (at - address), length,
                      (off_t)(segment->offset + at - segment->range.start)) != (ssize_t)length)
                reader->is_gone = true;
        }
    }
}

static bool core_read_page(struct reader *reader, uint64_t address, void *bytes)
{
    core_read(reader, address, bytes, CPU_SMALLEST_PAGE);
    return true;
}

static void core_destroy(struct reader *reader)
{
    struct core_file *core = (struct core_file *)reader;
    core_notes_release(&core->notes);
    range_index_release(&core->by_address);
    VEC_FREE(&core->segments);
    elf_end(core->elf);
    if (core->fd >= 0)
        close(core->fd);
    free(core);
}

static bool is_sound(const struct core_file *core, struct range range)
{
    return range.start < range.end && range.end <= UINT64_C(1) << CPU_ADDRESS_BITS &&
           (range.start | range.end) % core->reader.page_size == 0;
}

static bool has_sound_place(const GElf_Phdr *header)
{
    return header->p_offset <= INT64_MAX && !(header->p_filesz >> CPU_ADDRESS_BITS);
}

static void add_notes(struct core_file *core, const GElf_Phdr *header)
{
    if (header->p_type != PT_NOTE || !has_sound_place(header))
        return;
    size_t size = min_u64(header->p_filesz, minus_u64(core->size, header->p_offset));
    Elf_Data *data = elf_getdata_rawchunk(core->elf, (int64_t)header->p_offset, size, ELF_T_NHDR);
    if (data)
        core_notes_add(&core->notes, data);
}

/* Returns false if the header makes no sense. */
static bool add_header(struct core_file *core, const GElf_Phdr *header)
{
    struct range range = {header->p_vaddr, header->p_vaddr + header->p_memsz};
    if (!has_sound_place(header))
        return false;
    if (header->p_filesz)
        core->expected_size = max_u64(core->expected_size, header->p_offset + header->p_filesz);
    if (header->p_type != PT_LOAD)
        return header->p_type == PT_NOTE ||
               (header->p_type >= PT_LOOS && header->p_type <= PT_HIPROC);
    if (!is_sound(core, range)) /* the vsyscall page lies among the kernel's addresses */
        return header->p_memsz <= core->reader.page_size &&
               range.start % core->reader.page_size == 0;
    VEC_PUSH(&core->segments, {range, header->p_offset, min_u64(header->p_filesz, header->p_memsz),
                               header->p_flags});
    return header->p_filesz <= header->p_memsz;
}

static int compare_offsets(const void *a, const void *b)
{
    return compare_u64(((const struct segment *)a)->offset, ((const struct segment *)b)->offset);
}

/* A core's writer puts the segments' pages one after another, with at most some padding. */
static bool segments_adjoin_in_file(struct core_file *core)
{
    uint64_t end = 0;
    qsort(core->segments.items, core->segments.count, sizeof(struct segment), compare_offsets);
    VEC_EACH (segment, &core->segments) {
        if (!segment->file_size)
            continue;
        if (segment->file_size % core->reader.page_size ||
            (end && segment->offset != end &&
             segment->offset != align_up(end, core->reader.page_size)))
            return false;
        end = segment->offset + segment->file_size;
    }
    return true;
}

static int compare_segments(const void *a, const void *b)
{
    return compare_u64(((const struct segment *)a)->range.start,
                       ((const struct segment *)b)->range.start);
}

/* Linux 6.12, and later ones with kernel.core_sort_vma, write the smallest mappings first. */
static void sort_segments(struct core_file *core)
{
    size_t kept = 0;
    qsort(core->segments.items, core->segments.count, sizeof(struct segment), compare_segments);
    VEC_EACH (segment, &core->segments) {
        if (!kept || core->segments.items[kept - 1].range.end <= segment->range.start)
            core->segments.items[kept++] = *segment;
    }
    core->reader.is_damaged |= kept < core->segments.count;
    core->segments.count = kept;
}

/* The kernel leaves holes in the file for pages that were never touched. */
static void add_pages(struct core_file *core, const struct segment *segment)
{
    struct page_sets *pages = &core->reader.pages;
    uint64_t base = segment->range.start - segment->offset;
    uint64_t held = align_down(min_u64(segment->file_size, minus_u64(core->size, segment->offset)),
                               core->reader.page_size);
    for (off_t data = (off_t)segment->offset, hole;
         (data = lseek(core->fd, data, SEEK_DATA)) >= 0 &&
         (uint64_t)data < segment->offset + held &&
         (hole = lseek(core->fd, data, SEEK_HOLE)) > data;
         data = hole) {
        uint64_t end = base + min_u64((uint64_t)hole, segment->offset + held);
        range_list_add(&pages->resident,
                       (struct range){align_down(base + (uint64_t)data, core->reader.page_size),
                                      align_up(end, core->reader.page_size)});
    }
    range_list_add(&pages->swapped, (struct range){segment->range.start + held,
                                                   segment->range.start + segment->file_size});
    range_index_add(&core->by_address,
                    (struct range){segment->range.start, segment->range.start + held},
                    (uint64_t)(segment - core->segments.items));
}

/* The kernel gives no other sign of shared memory. */
static bool is_shared_memory(const char *path)
{
    static const char *const STARTS[] = {"/dev/zero", "/dev/shm/", "/SYSV", "/memfd:"};
    for (size_t i = 0; i < COUNT_OF(STARTS); i++) {
        if (text_starts_with(path, STARTS[i]))
            return true;
    }
    return false;
}

/* Appends a line as /proc/PID/maps has them. Each path gets a made-up inode. */
static void put_mapping(struct buffer *text, struct intern *paths, struct mapped_file file,
                        uint32_t flags)
{
    size_t length = strcspn(file.path, "\n");
    buffer_printf(text, "%" PRIx64 "-%" PRIx64 " r%c%c%c %" PRIx64 " 0:0 %zu %.*s\n",
                  file.range.start, file.range.end, flags & PF_W ? 'w' : '-',
                  flags & PF_X ? 'x' : '-', is_shared_memory(file.path) ? 's' : 'p', file.offset,
                  file.path[0] == '/' ? intern_add(paths, file.path, length) + 1 : 0, (int)length,
                  file.path);
}

/* gcore has no segment for a part of a file that the process has not changed. */
static void make_mappings(struct core_file *core)
{
    struct buffer text = {0};
    struct intern paths = {0};
    const struct mapped_file *files = core->notes.files.items;
    size_t next = 0, count = core->notes.files.count;
    VEC_EACH (segment, &core->segments) {
        for (; next < count && files[next].range.start < segment->range.start; next++) {
            if (is_sound(core, files[next].range))
                put_mapping(&text, &paths, files[next], 0);
        }
        struct mapped_file file = {.path = range_has(segment->range, core->notes.stack) ? "[stack]"
                                                                                        : ""};
        if (next < count && files[next].range.start == segment->range.start)
            file = files[next++];
        file.range = segment->range;
        put_mapping(&text, &paths, file, segment->flags);
    }
    buffer_append(&text, "", 1);
    maps_parse((char *)text.items, &core->reader.maps);
    intern_clear(&paths);
}

/* A thread's TLS leads to the free blocks in its cache, which would count as in use without it. */
static bool has_tls_of_each_thread(const struct core_file *core)
{
    VEC_EACH (thread, &core->notes.threads) {
        uint64_t pointer = thread->has_registers ? registers_thread_pointer(&thread->registers) : 0;
        if (pointer && !maps_find(&core->reader.maps, pointer))
            return false;
    }
    return true;
}

/* Of a file's mappings, the process can have changed only those that are not its code. */
static void list_anonymous_pages(struct reader *reader)
{
    VEC_EACH (mapping, &reader->maps.mappings) {
        bool is_file_start = mapping->inode && !mapping->offset && !mapping->writable;
        if (mapping->shared || is_file_start || (mapping->inode && mapping->executable))
            continue;
        RANGE_EACH_PART (part, &reader->pages.resident, mapping->range)
            range_list_add(&reader->pages.anonymous, part);
    }
}

/* The name of the file's CPU, if some build of ours can read the file; or NULL. */
static const char *supported_cpu_of(const GElf_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
        return NULL;
    return header->e_machine == EM_X86_64    ? "x86-64"
           : header->e_machine == EM_AARCH64 ? "aarch64"
                                             : NULL;
}

static int refuse_format(const struct core_file *core, const GElf_Ehdr *header, struct failure *why)
{
    if (header && header->e_type != ET_CORE)
        return remedy(why, fail(why, ENOEXEC, "it is a program or a library, not a core file"),
                      "Give the core file to --core, and the program to --exe.");
    const char *cpu = header ? supported_cpu_of(header) : NULL;
    if (cpu)
        return remedy(why, fail(why, ENOEXEC, "it is of a process on another CPU, %s", cpu),
                      "Read it with the build of cmemprof-attach for %s.", cpu);
    if (header)
        return remedy(why, fail(why, ENOEXEC, "it is of a 32-bit process, or of another CPU"),
                      "Only 64-bit processes of this machine's architecture are supported.");
    return remedy(why, fail(why, ENOEXEC, core->size ? "it is not a core file" : "it is empty"),
                  "Unpack a compressed one first, as coredumpctl dump -o FILE or apport-unpack "
                  "does. gcore PID makes one of a running process.");
}

static int load(struct core_file *core, struct failure *why)
{
    struct stat status;
    if (core->fd < 0 || fstat(core->fd, &status) < 0)
        return remedy(why, fail(why, errno, "%s", strerror(errno)),
                      "Give the path of a core file that you may read.");
    if (!S_ISREG(status.st_mode))
        return remedy(why, fail(why, EINVAL, "it is not a regular file"),
                      "Save the core file first, and give its path.");
    core->size = (uint64_t)status.st_size;
    elf_version(EV_CURRENT);
    core->elf = elf_begin(core->fd, ELF_C_READ, NULL);
    GElf_Ehdr storage, *header = gelf_getehdr(core->elf, &storage);
    if (!header || header->e_type != ET_CORE || header->e_machine != CPU_ELF_MACHINE ||
        gelf_getclass(core->elf) != ELFCLASS64)
        return refuse_format(core, header, why);

    size_t count = 0;
    GElf_Phdr segment;
    elf_getphdrnum(core->elf, &count);
    for (size_t i = 0; i < count && gelf_getphdr(core->elf, (int)i, &segment); i++)
        add_notes(core, &segment);
    core->reader.page_size = max_u64(core->notes.page_size, CPU_SMALLEST_PAGE);
    for (size_t i = 0; i < count && gelf_getphdr(core->elf, (int)i, &segment); i++)
        core->reader.is_damaged |= !add_header(core, &segment);
    if (!core->segments.count)
        return remedy(why, fail(why, ENODATA, "it is damaged, or was cut off before any memory"),
                      "Make it again, with ulimit -c unlimited and enough room on the disk.");
    core->reader.is_damaged |= !segments_adjoin_in_file(core);
    sort_segments(core);
    VEC_EACH (each, &core->segments)
        add_pages(core, each);
    range_index_seal(&core->by_address);
    make_mappings(core);
    core->reader.is_damaged |= !has_tls_of_each_thread(core);
    list_anonymous_pages(&core->reader);
    return 0;
}

int core_file_open(const char *path, struct reader **reader, struct failure *why)
{
    static const struct reader_ops OPS = {core_read, core_read_page, .destroy = core_destroy};
    struct core_file *core = xzalloc(1, sizeof *core);
    core->reader.ops = &OPS;
    core->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int result = load(core, why);
    if (result < 0) {
        reader_destroy(&core->reader);
        return failure_wrap(why, result, "cannot read %.400s", path);
    }
    *reader = &core->reader;
    return 0;
}

const struct core_notes *core_file_notes(const struct reader *reader)
{
    return &((const struct core_file *)reader)->notes;
}

thread_state_list *core_file_threads(struct reader *reader)
{
    return &((struct core_file *)reader)->notes.threads;
}

uint64_t core_file_missing_bytes(const struct reader *reader)
{
    const struct core_file *core = (const struct core_file *)reader;
    return minus_u64(core->expected_size, core->size);
}
