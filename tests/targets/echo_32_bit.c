/* A 32-bit program that needs no 32-bit libc: build it with -nostdlib -static -e serve. It says
 * "ready", then "done" for each line. The calls have the same numbers on i386 and on Arm. */
enum {
    EXIT = 1,
    READ = 3,
    WRITE = 4,
};

static int system_call(int number, int first, const void *second, int third)
{
#if defined __arm__
    register int r7 __asm__("r7") = number, r0 __asm__("r0") = first, r2 __asm__("r2") = third;
    register const void *r1 __asm__("r1") = second;

    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
    return r0;
#else
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second), "d"(third) : "memory");
    return number;
#endif
}

void serve(void)
{
    static char line[64];

    system_call(WRITE, 1, "ready\n", 6);
    while (system_call(READ, 0, line, sizeof line) > 0)
        system_call(WRITE, 1, "done\n", 5);
    system_call(EXIT, 0, line, 0);
}
