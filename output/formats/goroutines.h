/* A thread dump in the text formats of Go's goroutine and threadcreate profiles. */
#pragma once

#include "output/formats/formats.h"

encoder goroutine_counts_encode; /* debug=1: each stack once, with its count; pprof reads it */
encoder goroutine_stacks_encode; /* debug=2: each thread, as a Go program that panics prints it */
