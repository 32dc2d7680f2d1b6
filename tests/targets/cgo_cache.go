// Each round leaks C memory from many goroutines, and says a checksum of their work.
package main

/*
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) void *make_entry(int size) { return memset(malloc(size), 1, size); }
*/
import "C"

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"unsafe"
)

//go:noinline
func remember(size int) unsafe.Pointer {
	return C.malloc(C.size_t(size)) // line of remember
}

// Deep enough to make the goroutine's stack grow and move.
//
//go:noinline
func descend(depth int) int {
	if depth > 0 {
		return descend(depth-1) + 1
	}
	entry := C.make_entry(100)
	defer C.free(entry)
	return int(*(*byte)(entry))
}

func work(results chan<- int) {
	sum := 0
	remember(100000)
	for depth := 0; depth < 100; depth++ {
		sum += descend(depth)
	}
	runtime.GC()
	results <- sum
}

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		results, sum := make(chan int), 0
		for i := 0; i < 8; i++ {
			go work(results)
		}
		for i := 0; i < 8; i++ {
			sum += <-results
		}
		fmt.Println(sum)
	}
}
