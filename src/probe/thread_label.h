/* Folds the names of numbered threads into one label: "worker-17" gives "worker-*". */
#pragma once

#include "procfs/thread_name.h"

/* The label is printable. A number stays where it seems to be part of a word, as in "log4j", "s3"
 * and "http2". With `is_of_program`, for a name that the main thread has too, so does any number
 * that is joined to a word or has a dot, as in "apache2" and "gimp-2.10". */
struct thread_name thread_label(struct thread_name name, bool is_of_program);
