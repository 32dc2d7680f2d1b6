// Profiles a section of itself for each path in its arguments, and says the errors.
package main

/*
#include <stdlib.h>

__attribute__((noinline)) void *make_entry(void) { void *volatile entry = malloc(100); return entry; }
*/
import "C"

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"cmemprof"
)

//go:noinline
func work() {
	for i := 0; i < 1000; i++ {
		if entry := C.make_entry(); i%4 != 0 {
			C.free(entry)
		}
	}
}

func main() {
	for _, path := range os.Args[1:] {
		work()
		err := cmemprof.Start(1)
		if err == nil {
			work()
			err = cmemprof.Stop(path)
		}
		fmt.Printf("%t %q\n", errors.Is(err, syscall.ENOENT), fmt.Sprint(err))
	}
}
