/* One thread that allocates only when asked to. */
#include "workers.h"

int main(void)
{
    say("ready");
    serve_rounds();
    return 0;
}
