/* What every program and test starts with. */
#define __STDC__ 1
#define __STDC_VERSION__ 201710L
#define __GNUC__ 12
#define __LP64__ 1
#define __LITMUSKIT__ 1
