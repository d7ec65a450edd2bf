
/* ---- How the code of a test finds its instance's memory, and stops. ---- */

#if !defined(__LP64__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "tests in C need a little-endian target whose long and pointers have 64 bits"
#endif

const char litmus_compiler[] = LITMUS_COMPILER;

#define LITMUS_FUNCTION static LITMUS_DISTINCT

/* A location that a thread may allocate. Its size is made 0 once it is taken. */
struct litmus_allocation {
    unsigned long location;
    unsigned long size;
};

/* One instance of one thread. */
struct litmus_thread {
    /* The instance's memory, and each location's offset in it. */
    char *memory;
    const unsigned long *offsets;
    /* What suspends it, if it is folded. */
    struct litmus_fiber *fiber;
    /* The variables that outlast their blocks, such as those of the final state. */
    long *variables;
    /* The address of each _Thread_local variable. */
    void **own;
    struct litmus_allocation *allocations;
    unsigned long allocation_count;
};

/* These make the function that runs one instance, and leaves its part of the state in `results`. */
#define LITMUS_INSTANCE(name)                                                         \
    LITMUS_FUNCTION inline void name(char *litmus_memory, const unsigned long *litmus_offsets, \
                                     long *litmus_results, struct litmus_fiber *litmus_fiber)
#define LITMUS_BEGIN                                                                  \
    struct litmus_thread litmus_thread = {litmus_memory, litmus_offsets, litmus_fiber}; \
    struct litmus_thread *litmus_self = &litmus_thread
#define LITMUS_VARIABLES(...)                \
    long litmus_variables[] = {__VA_ARGS__}; \
    litmus_self->variables = litmus_variables
#define LITMUS_THREAD_LOCALS(count)      \
    void *litmus_own_addresses[count]; \
    litmus_self->own = litmus_own_addresses
#define LITMUS_ALLOCATIONS(...)                                    \
    struct litmus_allocation litmus_allocations[] = {__VA_ARGS__}; \
    litmus_self->allocations = litmus_allocations;                 \
    litmus_self->allocation_count = LITMUS_COUNT(litmus_allocations)

/* Where locations, thread-local variables and kept variables are. */
#define litmus_location(index) ((void *)(litmus_self->memory + litmus_self->offsets[index]))
#define litmus_own(index, carrier) (*(__typeof__(carrier) *)litmus_self->own[index])
#define litmus_word(index) (litmus_self->variables[index])

/* A thread that cannot go on says why and where, and then traps. */
enum { LITMUS_ASSERTION = 1, LITMUS_ABORT, LITMUS_OUT_OF_OBJECTS, LITMUS_BAD_CALL };
volatile unsigned long litmus_mishap;

LITMUS_INLINE void litmus_stop(int kind, unsigned long line)
{
    litmus_mishap = line << 8 | kind;
    __builtin_trap();
}

#define assert(...) ((__VA_ARGS__) ? (void)0 : litmus_stop(LITMUS_ASSERTION, __LINE__))
#define abort() litmus_stop(LITMUS_ABORT, __LINE__)
#define __builtin_trap() abort()

/* A pointer to a function holds its number, and each thread has a table of its own copies. */
LITMUS_INLINE void *litmus_function(void *const *table, unsigned long count, long address, int line)
{
    unsigned long index = address - LITMUS_FIRST_FUNCTION;
    if (index >= count || !table[index])
        litmus_stop(LITMUS_BAD_CALL, line);
    return table[index];
}

#define litmus_callee(table, ...)    \
    ((__typeof__(&*(__VA_ARGS__))) \
         litmus_function(table, LITMUS_COUNT(table), (long)(__VA_ARGS__), __LINE__))

/* Each instance's locations start as 0, so calloc has nothing more to do, and free nothing at all. */
LITMUS_INLINE void *litmus_allocate(struct litmus_thread *litmus_self, unsigned long size, int line)
{
    for (unsigned long index = 0; index < litmus_self->allocation_count; index++) {
        struct litmus_allocation *allocation = &litmus_self->allocations[index];
        if (allocation->size == size) {
            allocation->size = 0;
            return litmus_location(allocation->location);
        }
    }
    litmus_stop(LITMUS_OUT_OF_OBJECTS, line);
    return 0;
}

#define malloc(size) litmus_allocate(litmus_self, size, __LINE__)
#define calloc(count, size) malloc((unsigned long)(count) * (size))
#define aligned_alloc(alignment, size) ((void)(alignment), malloc(size))
#define free(pointer) ((void)(pointer))
