/* Finds the FDE of an address. The formats are in the Linux Standard Base, "Exception Frames". */
#include <dwarf.h>

#include "symbols/elf/cursor.h"
#include "symbols/elf/sections.h"

#define FORMAT_BITS 0x0f
#define BASE_BITS 0x70
#define LENGTH_FOLLOWS UINT32_MAX

#define HDR_VERSION 1
/* The only encoding of the search table that linkers write. */
#define HDR_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

/* Both are relative to the start of .eh_frame_hdr. */
struct hdr_entry {
    int32_t code, fde;
};

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & FORMAT_BITS) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return CURSOR_READ(cursor, uint64_t);
    case DW_EH_PE_udata4:
        return CURSOR_READ(cursor, uint32_t);
    case DW_EH_PE_sdata4:
        return (uint64_t)CURSOR_READ(cursor, int32_t);
    case DW_EH_PE_udata2:
        return CURSOR_READ(cursor, uint16_t);
    case DW_EH_PE_sdata2:
        return (uint64_t)CURSOR_READ(cursor, int16_t);
    case DW_EH_PE_uleb128:
        return cursor_leb128(cursor, false);
    case DW_EH_PE_sleb128:
        return cursor_leb128(cursor, true);
    default:
        cursor->failed = true;
        return 0;
    }
}

static uint64_t read_pointer(struct cursor *cursor, uint8_t encoding)
{
    uint64_t here = cursor->address;
    uint64_t number = read_number(cursor, encoding);
    switch (encoding & (BASE_BITS | DW_EH_PE_indirect)) {
    case DW_EH_PE_absptr:
        return number;
    case DW_EH_PE_pcrel:
        return here + number;
    default:
        cursor->failed = true;
        return 0;
    }
}

/* The contents of a CIE or an FDE, after its length. */
static struct cursor open_record(const struct elf_image *image, uint64_t address)
{
    struct cursor record = cursor_at(image, address);
    uint64_t length = CURSOR_READ(&record, uint32_t);
    if (length == LENGTH_FOLLOWS)
        length = CURSOR_READ(&record, uint64_t);
    if (length > record.left)
        record.failed = true;
    else
        record.left = length;
    return record;
}

/* Returns the pointer encoding of a CIE's FDEs. Each letter of the augmentation string announces
 * some augmentation data, and that of 'R' is the encoding. */
static uint8_t read_augmentation(struct cursor *cie, const char *letters)
{
    for (; *letters && !cie->failed; letters++) {
        switch (*letters) {
        case 'R':
            return CURSOR_READ(cie, uint8_t);
        case 'z': /* the length of the data */
            cursor_leb128(cie, false);
            break;
        case 'L': /* the encoding of the LSDA pointer */
            cursor_take(cie, 1);
            break;
        case 'P': /* the personality routine */
            read_number(cie, CURSOR_READ(cie, uint8_t));
            break;
        case 'S': /* flags, with no data */
        case 'B':
        case 'G':
            break;
        default:
            cie->failed = true;
        }
    }
    return DW_EH_PE_absptr;
}

/* How the FDEs of a CIE encode addresses. For a damaged CIE, DW_EH_PE_omit, which read_pointer()
 * rejects. `has_data` tells whether they have augmentation data. */
static uint8_t read_cie_encoding(const struct elf_image *image, uint64_t address, bool *has_data)
{
    struct cursor cie = open_record(image, address);
    uint32_t id = CURSOR_READ(&cie, uint32_t);
    uint8_t version = CURSOR_READ(&cie, uint8_t);
    const char *letters = cursor_string(&cie);
    *has_data = letters[0] == 'z';
    if (version >= 4)
        cursor_take(&cie, 2);   /* sizes of an address and a segment */
    cursor_leb128(&cie, false); /* code alignment */
    cursor_leb128(&cie, true);  /* data alignment */
    if (version == 1)           /* the register of the return address */
        cursor_take(&cie, 1);
    else
        cursor_leb128(&cie, false);
    uint8_t encoding = read_augmentation(&cie, letters);
    return cie.failed || id != 0 ? DW_EH_PE_omit : encoding;
}

/* Reads the FDE at `address`. False if the record there is damaged or is a CIE. */
static bool read_fde(const struct elf_image *image, uint64_t address, struct elf_fde *fde)
{
    struct cursor record = open_record(image, address);
    uint64_t here = record.address;
    uint32_t back_to_cie = CURSOR_READ(&record, uint32_t);
    if (back_to_cie == 0)
        return false;
    bool has_data;
    uint8_t encoding = read_cie_encoding(image, here - back_to_cie, &has_data);
    uint64_t start = read_pointer(&record, encoding);
    uint64_t size = read_number(&record, encoding);
    if (has_data)
        cursor_take(&record, cursor_leb128(&record, false));
    *fde = (struct elf_fde){
        {start, start + size}, address, {record.address, record.address + record.left}};
    return !record.failed;
}

/* Parses .eh_frame_hdr, and notes its binary search table if it has one. Returns the address of
 * .eh_frame, or 0. */
static uint64_t read_hdr(const struct elf_image *image, struct unwind_tables *tables)
{
    if (image->eh_frame_hdr.start >= image->eh_frame_hdr.end)
        return 0;
    struct cursor hdr = cursor_at(image, image->eh_frame_hdr.start);
    uint8_t version = CURSOR_READ(&hdr, uint8_t);
    uint8_t pointer_encoding = CURSOR_READ(&hdr, uint8_t);
    uint8_t count_encoding = CURSOR_READ(&hdr, uint8_t);
    uint8_t table_encoding = CURSOR_READ(&hdr, uint8_t);
    uint64_t eh_frame = read_pointer(&hdr, pointer_encoding);
    if (hdr.failed || version != HDR_VERSION)
        return 0;

    uint64_t count = read_number(&hdr, count_encoding);
    if (table_encoding == HDR_ENCODING && count > 0 &&
        count <= hdr.left / sizeof(struct hdr_entry)) {
        tables->sorted = hdr.bytes;
        tables->sorted_count = count;
    }
    return eh_frame;
}

/* Indexes every FDE in .eh_frame. A zero-length record counts as the terminator only if the
 * section's size is unknown, because linkers leave some in the middle. */
static void index_records(struct elf_file *file, struct range table, bool size_is_known)
{
    for (uint64_t address = table.start; address < table.end;) {
        struct cursor record = open_record(&file->image, address);
        if (record.failed || (record.left == 0 && !size_is_known))
            break;
        struct elf_fde fde;
        if (read_fde(&file->image, address, &fde) && fde.code.start != 0)
            range_index_add(&file->unwind.index, fde.code, address);
        address = record.address + record.left;
    }
    range_index_seal(&file->unwind.index);
}

static void prepare_tables(struct elf_file *file)
{
    file->unwind.ready = true;
    uint64_t eh_frame = read_hdr(&file->image, &file->unwind);
    if (file->unwind.sorted)
        return;
    struct section section = section_read(file->elf, ".eh_frame");
    if (section.size)
        index_records(file, (struct range){section.address, section.address + section.size}, true);
    else if (eh_frame)
        index_records(file, (struct range){eh_frame, UINT64_MAX}, false);
}

static struct hdr_entry hdr_entry_at(const struct unwind_tables *tables, size_t position)
{
    struct hdr_entry entry;
    memcpy(&entry, tables->sorted + position * sizeof entry, sizeof entry);
    return entry;
}

static bool search_hdr(const struct elf_file *file, uint64_t address, struct elf_fde *fde)
{
    uint64_t base = file->image.eh_frame_hdr.start;
    size_t after = 0, high = file->unwind.sorted_count;
    while (after < high) {
        size_t middle = after + (high - after) / 2;
        if (hdr_entry_at(&file->unwind, middle).code <= (int64_t)(address - base))
            after = middle + 1;
        else
            high = middle;
    }
    /* The FDE of an empty function shares its start with the next one's, and may hide it. */
    while (after-- > 0) {
        if (!read_fde(&file->image, base + (uint64_t)hdr_entry_at(&file->unwind, after).fde, fde))
            return false;
        if (fde->code.start != fde->code.end)
            return range_has(fde->code, address);
    }
    return false;
}

bool elf_file_find_fde(struct elf_file *file, uint64_t address, struct elf_fde *fde)
{
    if (!file->unwind.ready)
        prepare_tables(file);
    if (file->unwind.sorted)
        return search_hdr(file, address, fde);
    uint64_t fde_address;
    return range_index_find(&file->unwind.index, address, &fde_address) &&
           read_fde(&file->image, fde_address, fde);
}
