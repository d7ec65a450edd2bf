// A node is freed as soon as it is popped, while another thread may be about to read its `next`.
#define FREE_AT_ONCE
#include "treiber-stack.c"
