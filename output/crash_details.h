/* What a crashed process's memory says of the cause. All zeros is nothing. */
#pragma once

#include "base/common.h"

#define ABORT_MESSAGE_SIZE 512

struct crash_details {
    char abort_message[ABORT_MESSAGE_SIZE]; /* glibc's, or "" */
};
