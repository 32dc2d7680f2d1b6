// Writes Go's own heap profile of one large block to the file that its argument names.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
)

var block []byte

//go:noinline
func allocateInGo() {
	block = make([]byte, 1<<20)
}

func main() {
	runtime.MemProfileRate = 1
	allocateInGo()
	runtime.GC()

	file, err := os.Create(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	if err := pprof.WriteHeapProfile(file); err != nil {
		log.Fatal(err)
	}
}
