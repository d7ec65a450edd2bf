
/* ---- How a thread that stands alone finds its places. ---- */

#define LITMUS_FUNCTION LITMUS_INLINE

/* A location that is no parameter is a symbol. The file is never linked, so tests share these. */
#define LITMUS_LOCATION(index) extern char litmus_location_##index[] __attribute__((aligned(8)));
#define litmus_location(index) ((void *)litmus_location_##index)
#define litmus_word(index) litmus_word_##index

/* Each result has a long of its own. Being volatile, its store is never merged with another. */
#define litmus_result(index, type) (*(volatile type *)(litmus_results + (index)))

/* A test that can come to one of these is refused, but its dead code must still compile. */
#define abort() __builtin_trap()
#define assert(...) ((__VA_ARGS__) ? (void)0 : abort())
