
/* ---- From a function that runs one instance of a thread to one that runs a batch. ---- */

/* The argument of such a function. Its caller documents the fields. */
struct call {
    unsigned long memory, stride, frame, minus_end, resume, pending, stall, line;
    unsigned long offsets, stacks, cuts, yields;
};

#if defined(__x86_64__)
#define LITMUS_FLUSH "clflush (%0)"
#elif defined(__aarch64__)
#define LITMUS_FLUSH "dc civac, %0"
#elif defined(__powerpc64__)
#define LITMUS_FLUSH "dcbf 0, %0"
#else
/* Where user code has no flush, the cores' stores fight over one line instead. */
#define LITMUS_FLUSH ""
#endif

/* A flush waits in the store buffer for the store before it, and makes the next one miss. So the
 * test's stores queue behind this chain, while its loads go ahead. */
LITMUS_INLINE void litmus_stall(const struct call *call)
{
    volatile long *line = (volatile long *)call->line;
    for (unsigned long links = call->stall; links > 0; links--) {
        *line = 0;
        __asm__ volatile(LITMUS_FLUSH : : "r"(line) : "memory");
    }
}

/* The compiler is kept from moving an access from one instance to another. */
#define LITMUS_WHOLE(name, instance, frame_size)                                    \
    LITMUS_DISTINCT void name(struct call *call)                                    \
    {                                                                               \
        char *memory = (char *)call->memory;                                        \
        const unsigned long *offsets = (const unsigned long *)call->offsets;        \
        unsigned long stride = call->stride, frame = call->frame, end = -call->minus_end; \
        litmus_stall(call);                                                         \
        do {                                                                        \
            instance(memory, offsets, (long *)frame, 0);                            \
            __asm__ volatile("" : : : "memory");                                    \
            memory += stride;                                                       \
            frame += frame_size;                                                    \
        } while (frame != end);                                                     \
    }
