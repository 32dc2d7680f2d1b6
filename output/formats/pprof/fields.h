/* Copies between C structs and protobuf-c messages, by tables that serve for both directions. A
 * member is stored in the message's field of the same name. Reading checks each value's range, and
 * makes each text printable. */
#pragma once

#include "output/formats/pprof/reading.h"

/* What one item is. The comments give its types in C and in a .proto file. */
enum field_kind {
    FIELD_BOOL,         /* bool; bool */
    FIELD_UNSIGNED,     /* any unsigned integer or enum; uint64 */
    FIELD_SIGNED,       /* any signed integer; sint64 */
    FIELD_DOUBLE,       /* double; double */
    FIELD_STRING_ID,    /* string_id; uint64 */
    FIELD_CHARS,        /* char[N]; string */
    FIELD_TEXT,         /* char *, which the struct owns; string */
    FIELD_WORD,         /* const char *, which the profile's strings own; string */
    FIELD_NAME,         /* const char *, which the findings own; string */
    FIELD_NAME_OR_NULL, /* the same, but NULL for "" */
    FIELD_STACK,        /* struct profile_stack; Stack */
    FIELD_STRUCT,       /* a struct with a table of its own; its message */
};

/* How a member holds its items. The last three are repeated fields. */
enum field_shape {
    SHAPE_ONE,
    SHAPE_POINTER, /* to one, or NULL */
    SHAPE_ARRAY,
    SHAPE_VECTOR,
    SHAPE_COUNTED, /* a pointer to as many as the profile implies, or NULL */
};

struct field {
    const char *name; /* NULL at the end of a table */
    size_t offset, member_size;
    size_t item_size;
    enum field_shape shape;
    enum field_kind kind;
    const struct field *table; /* of a struct */
    uint64_t most;             /* an integer's highest magnitude; 0 for all that fits */
    size_t (*count)(const struct profile *profile); /* with SHAPE_COUNTED */
    bool is_findings;                               /* it points to a struct heap_findings */
};

/* Rows of a table for the struct OWNER, which the table's file defines. Each takes the member, its
 * kind, and any further members of struct field. */
#define MEMBER(member) (((OWNER *)0)->member)
#define FIELD(member, shape, item, ...)                                                            \
    {                                                                                              \
#member, offsetof(OWNER, member), sizeof(typeof(MEMBER(member))), sizeof(typeof(item)),    \
            shape, .kind = __VA_ARGS__                                                             \
    }
#define ONE(member, ...) FIELD(member, SHAPE_ONE, MEMBER(member), __VA_ARGS__)
#define POINTER(member, ...) FIELD(member, SHAPE_POINTER, *MEMBER(member), __VA_ARGS__)
#define ARRAY(member, ...) FIELD(member, SHAPE_ARRAY, *MEMBER(member), __VA_ARGS__)
#define VECTOR(member, ...) FIELD(member, SHAPE_VECTOR, *MEMBER(member).items, __VA_ARGS__)
#define COUNTED(member, ...) FIELD(member, SHAPE_COUNTED, *MEMBER(member), __VA_ARGS__)
#define STRUCT(fields) FIELD_STRUCT, .table = fields
#define ENUM(last) FIELD_UNSIGNED, .most = (last)

/* The caller frees the result with protobuf_c_message_free_unpacked(). */
ProtobufCMessage *fields_pack(const struct profile *profile, const struct field *table,
                              const ProtobufCMessageDescriptor *descriptor, const void *object);

/* `object` is part of the reading's profile, which can be destroyed even after a failure. */
MUST_CHECK int fields_unpack(struct reading *reading, const struct field *table,
                             const ProtobufCMessage *message, void *object);

/* ---- For fields_pack.c and fields_unpack.c */

typedef VEC(char) any_vector;

static inline const ProtobufCFieldDescriptor *field_in(const ProtobufCMessageDescriptor *message,
                                                       const struct field *field)
{
    const ProtobufCFieldDescriptor *found =
        protobuf_c_message_descriptor_get_field_by_name(message, field->name);
    if (!found || (found->label == PROTOBUF_C_LABEL_REPEATED) != (field->shape >= SHAPE_ARRAY))
        abort(); /* the table and the .proto file disagree */
    return found;
}

/* Of one item in a message. All but bools are 64-bit numbers or pointers. */
static inline size_t field_stored_size(const struct field *field)
{
    return field->kind == FIELD_BOOL ? sizeof(protobuf_c_boolean) : sizeof(uint64_t);
}
