// The owner's fence does not keep its store before its load, so it and a thief may run one task.
#define CLAIM memory_order_acq_rel
#include "chase-lev.c"
