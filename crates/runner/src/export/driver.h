/* What tests.c, which litmuskit writes, tells driver.c. */
#include <stdint.h>

/* The argument of a thread's function: run the thread on each instance of a batch. */
struct call { uint64_t memory, stride, frame, minus_end, resume, pending, stall, line; };

/* A thread in two forms, with the size of their frames. The second puts an instance aside in a wait loop. */
struct thread { void (*run[2])(struct call *); int frame[2]; };

/* A number, or if `location` is not -1 that location's address plus the number. */
struct value { int64_t location, number; };

struct location { const char *name; int offset; };
struct cell { int location, offset, size; struct value initial; };

/* One word of a final state: in a thread's frame, in memory, or constant. */
enum source { FRAME, MEMORY, CONSTANT };
struct slot {
    enum source source;
    int owner, offset, size;
    struct value constant;
    int shift, bits, is_signed, pointer;
    const char *before, *after;
};

enum quantifier { EXISTS, NOT_EXISTS, FORALL };
enum order { ANY_ORDER, LITTLE, BIG };

struct test {
    const char *name, *condition, *hash;
    enum quantifier quantifier;
    enum order order;
    int stores_pointers, size, line, extent;
    /* Where memory should start, so that no number of the test looks like an address. */
    int start;
    int threads, locations, cells, slots, shown;
    const struct thread *thread;
    const struct location *location;
    const struct cell *cell;
    const struct slot *slot;
    int (*keeps)(const struct value *), (*satisfies)(const struct value *);
};

#define IS(s, l, n) (v[s].location == (l) && v[s].number == (n))
#define SAME(a, b) IS(a, v[b].location, v[b].number)

/* Ends with a null pointer. */
extern const struct test *const tests[];
/* The start of what Linux calls the processor that the tests are for. */
extern const char processor[];
