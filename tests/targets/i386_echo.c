/* A 32-bit program that needs no 32-bit libc: build it with -m32 -nostdlib -static -e serve.
 * It says "ready", then "done" for each line. */
enum {
    EXIT = 1,
    READ = 3,
    WRITE = 4,
};

static int system_call(int number, int first, const void *second, int third)
{
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
}

void serve(void)
{
    char line[64] = "";

    system_call(WRITE, 1, "ready\n", 6);
    while (system_call(READ, 0, line, sizeof line) > 0)
        system_call(WRITE, 1, "done\n", 5);
    system_call(EXIT, 0, line, 0);
}
