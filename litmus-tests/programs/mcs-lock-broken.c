// A node is linked without a release. The predecessor's hand-over may then be overwritten by the
// thread's own store, and the link need not happen before the predecessor's node ends.
#define LINK memory_order_relaxed
#include "mcs-lock.c"
