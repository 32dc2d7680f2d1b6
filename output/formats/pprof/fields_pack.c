/* The tables nest only a few deep, which bounds the recursion. */
/* NOLINTBEGIN(misc-no-recursion) */
#include "output/formats/pprof/fields.h"

static uint64_t load_unsigned(const void *item, size_t size)
{
    return size == sizeof(uint32_t) ? *(const uint32_t *)item : *(const uint64_t *)item;
}

static int64_t load_signed(const void *item, size_t size)
{
    return size == sizeof(int32_t) ? *(const int32_t *)item : *(const int64_t *)item;
}

static Facts__Stack *pack_stack(const struct profile_stack *stack)
{
    Facts__Stack message = FACTS__STACK__INIT;
    message.n_locations = stack->depth;
    message.locations = xzalloc(stack->depth, sizeof *message.locations);
    for (size_t i = 0; i < stack->depth; i++)
        message.locations[i] = stack->locations[i];
    message.end = stack->end;
    message.site_frame = stack->site.frame;
    message.site_line = stack->site.line;
    return xcopy(&message, sizeof message);
}

static void pack_item(const struct profile *profile, const struct field *field,
                      const ProtobufCFieldDescriptor *descriptor, const void *item, void *stored)
{
    switch (field->kind) {
    case FIELD_BOOL:
        *(protobuf_c_boolean *)stored = *(const bool *)item;
        break;
    case FIELD_UNSIGNED:
    case FIELD_STRING_ID:
        *(uint64_t *)stored = load_unsigned(item, field->item_size);
        break;
    case FIELD_SIGNED:
        *(int64_t *)stored = load_signed(item, field->item_size);
        break;
    case FIELD_DOUBLE:
        *(double *)stored = *(const double *)item;
        break;
    case FIELD_CHARS:
        *(char **)stored = xstring(item);
        break;
    case FIELD_TEXT:
    case FIELD_WORD:
    case FIELD_NAME:
    case FIELD_NAME_OR_NULL:
        *(char **)stored = xstring(*(char *const *)item ? *(char *const *)item : "");
        break;
    case FIELD_STACK:
        *(Facts__Stack **)stored = pack_stack(item);
        break;
    case FIELD_STRUCT:
        *(ProtobufCMessage **)stored =
            fields_pack(profile, field->table, descriptor->descriptor, item);
        break;
    }
}

/* Gives the member's items, and their count. */
static const char *items_of(const struct profile *profile, const struct field *field,
                            const char *member, size_t *count)
{
    const char *items = member;
    any_vector vector;
    switch (field->shape) {
    case SHAPE_ONE:
    case SHAPE_ARRAY:
        *count = field->member_size / field->item_size;
        break;
    case SHAPE_POINTER:
    case SHAPE_COUNTED:
        memcpy((void *)&items, member, sizeof items);
        *count = !items ? 0 : field->count ? field->count(profile) : 1;
        break;
    case SHAPE_VECTOR:
        memcpy(&vector, member, sizeof vector);
        items = vector.items;
        *count = vector.count;
        break;
    }
    return items;
}

ProtobufCMessage *fields_pack(const struct profile *profile, const struct field *table,
                              const ProtobufCMessageDescriptor *descriptor, const void *object)
{
    ProtobufCMessage *message = xzalloc(1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    for (const struct field *field = table; field->name; field++) {
        const ProtobufCFieldDescriptor *place = field_in(descriptor, field);
        size_t count = 0;
        const char *items = items_of(profile, field, (const char *)object + field->offset, &count);
        char *stored = (char *)message + place->offset;
        if (place->label == PROTOBUF_C_LABEL_REPEATED && count) {
            *(size_t *)((char *)message + place->quantifier_offset) = count;
            stored = *(char **)stored = xzalloc(count, field_stored_size(field));
        }
        for (size_t i = 0; i < count; i++)
            pack_item(profile, field, place, items + i * field->item_size,
                      stored + i * field_stored_size(field));
    }
    return message;
}
/* NOLINTEND(misc-no-recursion) */
