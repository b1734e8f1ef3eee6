// What the parts of the stand-in share. docs/guides/gpu.md says what it is for.

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Defines a function that has nothing to return but success, whatever its arguments.
#define SUCCEEDS(name) \
  int name() { return 0; }

// cards.c: the machine that STAND_IN_CARDS and STAND_IN_DRIVER describe.
int capability(void);  // Of the current card: 90 for 9.0.
void use_context(void);
int launch(void);

// record.c: one line of this process's record, and the counts within a step.
void record(const char *format, ...) __attribute__((format(printf, 1, 2)));
void count_launch(void);
void count_wait(const char *call);
int is_in_step(void);
extern __thread const char *current_operator;

// memory.c: the bytes of 1 in the type of the next copy to the host, if that is a float type.
void expect_floats(const void *one, size_t size);

#ifdef __cplusplus
}
#endif
