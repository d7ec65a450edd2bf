/* This is read at each inclusion, since NDEBUG may have changed. Without a macro, assert is built in. */
#undef assert
#ifdef NDEBUG
#define assert(condition) ((void) 0)
#endif
