/* What the three parts of the driver's core give each other: driver.c runs a test, histogram.c counts
 * its final states, and log.c prints them. */
#include "driver.h"
#include "platform.h"

/* A sweep has at most this many instances. */
enum { MAX_INSTANCES = 256 };

/* Where the instances of a sweep are. */
struct layout {
    int instances;
    /* The memory of the first, and the bytes from one to the next. */
    char *memory;
    int stride;
};

/* The frames in which one thread leaves its registers, one for each instance. */
struct frames {
    char *first;
    int size;
};

/* One final state, and how often it has been seen. */
struct row {
    uint64_t count;
    /* The row that was first seen after this one. */
    struct row *next;
    /* Another one with the same hash. */
    struct row *next_in_bucket;
    /* The shown slots. */
    struct value state[];
};

/* Starts an empty histogram, for a test whose threads have these frames. */
void histogram_start(const struct test *test, const struct frames *frames, uint64_t outcomes);

/* Adds the final states of a sweep, but for those that the filter leaves out. */
void histogram_add(const struct layout *layout);

/* The first row, or a null pointer. */
const struct row *histogram_rows(void);

/* How a test was run. */
struct circumstances {
    int cores;
    const char *emulated_on;
    bool has_time;
    uint64_t microseconds;
};

/* Prints a test's entry of the log. */
void log_entry(const struct test *test, const struct row *rows, const struct circumstances *run);
