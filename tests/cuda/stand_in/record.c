// Writes what a process does to STAND_IN_RECORDS/PID.tsv, line by line, since it may be killed.

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "stand_in.h"

__thread const char *current_operator;

static int file = -1;
// Backward passes run on a thread of libtorch's, so a step belongs to the whole process.
static atomic_int launches, waits_since_step, step_depth;
static __thread int depth;

__attribute__((constructor)) static void begin(int count, char **arguments) {
  const char *folder = getenv("STAND_IN_RECORDS");
  char path[4096];
  if (!folder) return;
  snprintf(path, sizeof path, "%s/%d.tsv", folder, getpid());
  file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
  // A stage's job file says which stage it is, and is deleted when the stage is done.
  if (count == 3 && strcmp(arguments[1], "stage") == 0) {
    snprintf(path, sizeof path, "%s/%d.job", folder, getpid());
    int job = open(arguments[2], O_RDONLY), copy = creat(path, 0644);
    while (sendfile(copy, job, NULL, 1 << 20) > 0) continue;
    close(job);
    close(copy);
  }
}

void record(const char *format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  if (file >= 0) dprintf(file, "%s\n", line);
}

int is_in_step(void) { return step_depth > 0; }

void count_launch(void) { launches++; }

void count_wait(const char *call) {
  use_context();
  if (is_in_step()) {
    record("wait\t%s in %s", call, current_operator ? current_operator : "no operator");
  } else {
    waits_since_step++;
  }
}

int nvtxRangePushA(const char *name) {
  depth++;
  if (!is_in_step() && strcmp(name, "step") == 0) {
    step_depth = depth;
    launches = 0;
  }
  return depth - 1;
}

int nvtxRangePop(void) {
  if (depth == step_depth) {
    record("step\t%d\t%d", launches, waits_since_step);
    step_depth = waits_since_step = 0;
  }
  return --depth;
}
