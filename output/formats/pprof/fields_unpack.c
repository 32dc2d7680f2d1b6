/* The tables nest only a few deep, which bounds the recursion. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "output/formats/pprof/fields.h"

#include <stdio.h>

#include "output/printable.h"

/* The memory that a text takes besides its bytes, in a table of names. */
#define TEXT_COST 96

struct unpacker {
    struct reading *reading;
    struct heap_findings *findings; /* those that are being read, or NULL */
};

static int unpack_struct(struct unpacker unpacker, const struct field *table,
                         const ProtobufCMessage *message, char *object);

static int refuse_value(struct reading *reading, const struct field *field)
{
    return reading_refuse_damaged(reading, "its fact '%s' is out of range", field->name);
}

static int unpack_integer(struct reading *reading, const struct field *field, uint64_t bits,
                          void *item)
{
    bool is_signed = field->kind == FIELD_SIGNED, is_short = field->item_size == sizeof(uint32_t);
    uint64_t magnitude = is_signed && bits > INT64_MAX ? -bits : bits;
    uint64_t most = field->most ? field->most : (is_short ? UINT32_MAX : UINT64_MAX) >> is_signed;
    if (magnitude > most)
        return refuse_value(reading, field);
    if (is_short)
        *(uint32_t *)item = (uint32_t)bits;
    else
        *(uint64_t *)item = bits;
    return 0;
}

static int unpack_text(struct unpacker unpacker, const struct field *field, const char *text,
                       void *item)
{
    struct profile *profile = unpacker.reading->profile;
    int result = reading_take_memory(unpacker.reading, strlen(text) + TEXT_COST);
    if (result < 0)
        return result;
    if (field->kind == FIELD_CHARS) {
        snprintf(item, field->item_size, "%s", text);
        make_printable(item);
    } else if (field->kind == FIELD_TEXT) {
        *(char **)item = make_printable(xstring(text));
    } else if (field->kind == FIELD_WORD) {
        *(const char **)item = profile_string(profile, profile_add_string(profile, text));
    } else if (field->kind == FIELD_NAME || text[0]) {
        *(const char **)item = heap_findings_name(unpacker.findings, text);
    }
    return 0;
}

static int unpack_stack(struct reading *reading, const Facts__Stack *stored,
                        struct profile_stack *stack)
{
    if (!stored)
        return 0;
    return reading_make_stack(reading,
                              (struct stored_stack){stored->locations, stored->n_locations,
                                                    stored->end, stored->site_frame,
                                                    stored->site_line, .is_printed = true},
                              stack);
}

/* An absent message reads as an empty one, so that its texts are not NULL. */
static int unpack_nested(struct unpacker unpacker, const struct field *field,
                         const ProtobufCMessageDescriptor *descriptor,
                         const ProtobufCMessage *stored, void *item)
{
    if (stored)
        return unpack_struct(unpacker, field->table, stored, item);
    ProtobufCMessage *empty = xzalloc(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, empty);
    int result = unpack_struct(unpacker, field->table, empty, item);
    free(empty);
    return result;
}

static int unpack_item(struct unpacker unpacker, const struct field *field,
                       const ProtobufCFieldDescriptor *place, const void *stored, void *item)
{
    struct reading *reading = unpacker.reading;
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)item = *(const protobuf_c_boolean *)stored;
        return 0;
    case FIELD_UNSIGNED:
    case FIELD_SIGNED:
        return unpack_integer(reading, field, *(const uint64_t *)stored, item);
    case FIELD_DOUBLE:
        *(double *)item = *(const double *)stored;
        return is_sane_number(*(double *)item) ? 0 : refuse_value(reading, field);
    case FIELD_STRING_ID:
        return reading_find_string(reading, *(const uint64_t *)stored, item);
    case FIELD_STACK:
        return unpack_stack(reading, *(Facts__Stack *const *)stored, item);
    case FIELD_STRUCT:
        return unpack_nested(unpacker, field, place->descriptor, *(ProtobufCMessage *const *)stored,
                             item);
    default:
        return unpack_text(unpacker, field, *(char *const *)stored, item);
    }
}

/* Gives the member room for `count` items, which are zeros. */
static int make_room(struct unpacker *unpacker, const struct field *field, char *member,
                     size_t count, char **items)
{
    struct reading *reading = unpacker->reading;
    *items = member;
    if (field->shape == SHAPE_ONE || field->shape == SHAPE_ARRAY)
        return count * field->item_size <= field->member_size ? 0 : refuse_value(reading, field);
    if (field->count && count != field->count(reading->profile))
        return refuse_value(reading, field);
    int result = reading_take_memory(reading, count * field->item_size);
    if (result < 0)
        return result;
    if (field->is_findings)
        *items = (char *)(unpacker->findings = heap_findings_create());
    else
        *items = xzalloc(count, field->item_size);
    if (field->shape == SHAPE_VECTOR)
        memcpy(member, &(any_vector){*items, count, count}, sizeof(any_vector));
    else
        memcpy(member, (const void *)items, sizeof *items);
    return 0;
}

static int unpack_field(struct unpacker unpacker, const struct field *field,
                        const ProtobufCMessage *message, char *member)
{
    const ProtobufCFieldDescriptor *place = field_in(message->descriptor, field);
    const char *stored = (const char *)message + place->offset;
    size_t count = field->shape != SHAPE_POINTER || *(void *const *)stored;
    if (place->label == PROTOBUF_C_LABEL_REPEATED) {
        count = *(const size_t *)((const char *)message + place->quantifier_offset);
        stored = *(char *const *)stored;
    }
    char *items = NULL;
    int result = count ? make_room(&unpacker, field, member, count, &items) : 0;
    for (size_t i = 0; i < count && result == 0; i++)
        result = unpack_item(unpacker, field, place, stored + i * field_stored_size(field),
                             items + i * field->item_size);
    return result;
}

static int unpack_struct(struct unpacker unpacker, const struct field *table,
                         const ProtobufCMessage *message, char *object)
{
    int result = 0;
    for (const struct field *field = table; field->name && result == 0; field++)
        result = unpack_field(unpacker, field, message, object + field->offset);
    return result;
}

int fields_unpack(struct reading *reading, const struct field *table,
                  const ProtobufCMessage *message, void *object)
{
    return unpack_struct((struct unpacker){.reading = reading}, table, message, object);
}
/* NOLINTEND(misc-no-recursion) */
