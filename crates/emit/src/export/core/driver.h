/* What tests.c, which litmuskit writes, tells the driver. It fills these structures in the order
 * of their fields. */
#include <stdint.h>

/* The argument of a thread's function, which runs the thread on each instance of a batch. */
struct call {
    /* The first instance's memory, and the bytes from one instance to the next. */
    uint64_t memory;
    uint64_t stride;
    /* The first instance's frame, and minus the address past the last one's. */
    uint64_t frame;
    uint64_t minus_end;
    /* Whether to run only the instances that an earlier call put aside. */
    uint64_t resume;
    /* The function sets this if it puts an instance aside. */
    uint64_t pending;
    /* How many stores to the memory at `line` are to stall the thread's own. */
    uint64_t stall;
    uint64_t line;
    /* These are only for a test in C: a table of its locations' offsets, a stack for each instance
     * of a folded batch, where to cut the thread, and whether to put it aside in wait loops. */
    uint64_t offsets;
    uint64_t stacks;
    uint64_t cuts;
    uint64_t yields;
};

/* A function that runs a thread, and the size of its frames. */
struct form {
    void (*run)(struct call *);
    int frame;
};

struct thread {
    /* For a thread that has a CPU to itself. */
    struct form plain;
    /* For one that shares a CPU: it puts an instance aside when it finds itself in a wait loop. */
    struct form folded;
};

enum { NO_LOCATION = -1 };

/* A number, or with a location, that location's address plus the number. */
struct value {
    int64_t location;
    int64_t number;
};

struct location {
    const char *name;
};

/* A variable, or one element of an array. */
struct cell {
    int location;
    int offset;
    int size;
    struct value initial;
};

enum source { FRAME, MEMORY, CONSTANT };

/* One word of a final state. */
struct slot {
    enum source source;
    /* The thread whose frame holds it, or the location that does, and its bytes there. */
    int owner;
    int offset;
    int size;
    struct value constant;
    /* Which bits of the word count, and how they are read. */
    int shift;
    int bits;
    int is_signed;
    int may_be_address;
    /* The text around its value in a log. */
    const char *before;
    const char *after;
};

enum quantifier { EXISTS, NOT_EXISTS, FORALL };

/* The byte order that a test needs, if it has accesses of mixed sizes. */
enum order { ANY_ORDER, LITTLE, BIG };

struct test {
    const char *name;
    const char *condition;
    const char *hash;
    /* What made the code of a test in C. It is null for any other. */
    const char *compiler;
    enum quantifier quantifier;
    enum order order;
    /* Whether it keeps a pointer in 32 bits, on a processor whose own have more. */
    int needs_low_memory;
    /* The bytes of the largest location, of a cache line, of the room for all instances of one
     * location, and of all that memory. */
    int size;
    int line;
    int area;
    int extent;
    /* Where that memory should start, so that no number of the test looks like an address. */
    int start;
    /* The bytes of each of those stacks. */
    int stack;
    /* The lengths of the arrays below. Logs show the first `shown` slots; the filter reads all. */
    int threads;
    int locations;
    int cells;
    int slots;
    int shown;
    const struct thread *thread;
    const struct location *location;
    /* Each location's place in an instance's memory. */
    const uint64_t *offset;
    const struct cell *cell;
    const struct slot *slot;
    /* The filter and the condition's proposition, on the slots of a final state. */
    int (*keeps)(const struct value *);
    int (*satisfies)(const struct value *);
};

/* The atoms of those two, on the state `v`. */
#define IS(slot, at, offset) (v[slot].location == (at) && v[slot].number == (offset))
#define SAME(a, b) IS(a, v[b].location, v[b].number)

/* It is in threads.c, if there is a test in C. */
extern const char litmus_compiler[];
/* Ends with a null pointer. */
extern const struct test *const tests[];
/* The start of what Linux calls the processor that the tests are for. */
extern const char processor[];
