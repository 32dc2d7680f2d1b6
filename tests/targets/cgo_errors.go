// Has the bug that its argument names, in its C code, as heap_errors.c has. With "recover" it
// recovers from a fault in its Go code, and exits with the status of a Go program that has crashed.
package main

/*
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
static void *volatile kept;

static NOINLINE void *make(size_t size) { return kept = malloc(size); }
static NOINLINE void release(void) { free(kept); kept = kept; }

NOINLINE void twice_small(void) { make(1000); release(); release(); kept = NULL; }
NOINLINE void use_freed(void) { make(1 << 20); release(); ((volatile char *)kept)[16] = 1; }
*/
import "C"

import "os"

var missing *int

func main() {
	switch os.Args[1] {
	case "twice_small":
		C.twice_small()
	case "use_freed":
		C.use_freed()
	case "recover":
		defer func() {
			recover()
			os.Exit(2)
		}()
		*missing = 1
	}
}
