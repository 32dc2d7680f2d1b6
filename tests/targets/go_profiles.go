// Writes Go's own profiles, at their default rates, into the directory that its argument names.
package main

import (
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"
)

var blocks [][]byte

//go:noinline
func allocateMany() {
	for i := 0; i < 1<<14; i++ {
		blocks = append(blocks, make([]byte, 4096))
	}
}

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 100*time.Millisecond; {
	}
}

func create(name string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], name+".pb.gz"))
	if err != nil {
		log.Fatal(err)
	}
	return file
}

func main() {
	runtime.SetBlockProfileRate(1)
	if err := pprof.StartCPUProfile(create("cpu")); err != nil {
		log.Fatal(err)
	}
	spin()
	pprof.StopCPUProfile()
	allocateMany()
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "goroutine", "threadcreate", "block", "mutex"} {
		if err := pprof.Lookup(name).WriteTo(create(name), 0); err != nil {
			log.Fatal(err)
		}
	}
}
