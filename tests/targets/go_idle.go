// Holds a block of Go's own heap, says "ready", and waits for the end of its input.
package main

import (
	"io"
	"os"
)

var block = make([]byte, 1<<20)

func main() {
	os.Stdout.WriteString("ready\n")
	io.Copy(io.Discard, os.Stdin)
}
