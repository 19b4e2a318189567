// Refers to code in every way that C has. Built with LIBRARY, it is the shared library.
#include <execinfo.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
typedef int Step(int);
int twice(int), apply(Step *, int);
Step *library_twice(void);

#ifdef LIBRARY
static __thread int calls;
APART static int hidden(int x) { return x % 3 ? x + ++calls : -x; }
static Step *const volatile inner = hidden;
int twice(int x) { return 2 * x; }
Step *library_twice(void) { return twice; }
int apply(Step *step, int x) { return step(inner(x)); }
#else
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }
static void finish(void) { puts("finished"); }

APART static int square(int x) { return x * x; }
APART __attribute__((aligned(64))) int negate(int x) { return -x; }
static Step *volatile steps[] = {square, negate, twice};
static Step *resolve(void) { return square; }
int chosen(int) __attribute__((ifunc("resolve")));

#define CASE(n) case n: sum += steps[n % 3](sum % 50 + n); if (sum & 4) break;
#define CASES(n) CASE(n##0) CASE(n##1) CASE(n##2) CASE(n##3) CASE(n##4) CASE(n##5) CASE(n##6) CASE(n##7) CASE(n##8) CASE(n##9)
APART int dispatch(int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    switch (i % 47) { CASES() CASES(1) CASES(2) CASES(3) default: sum ^= i; }
    switch ((unsigned)sum % 10) { CASES() default: __builtin_unreachable(); }
  }
  return sum;
}

APART int threaded(int x) {
  static void *labels[] = {&&even, &&odd};
  goto *labels[x & 1];
even: return square(x) + 1;
odd: return negate(x) - 1;
}

static jmp_buf back;
APART int frames(int depth) {
  void *returns[32];
  if (depth == 0) longjmp(back, backtrace(returns, 32));
  volatile int after = depth > 100 ? puts("never") : frames(depth - 1);
  return after;
}

static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

int main(void) {
  atexit(finish);
  int numbers[] = {dispatch(500), threaded(4), threaded(5), chosen(9), apply(square, 4), apply(negate, 6)};
  qsort(numbers, 6, sizeof *numbers, compare);
  for (int i = 0; i < 6; i++) printf("%d ", numbers[i]);
  printf("\nsame: %d %d %d, started %d, aligned %d\n", steps[0] == square, steps[1] == negate,
         steps[2] == library_twice(), started, (unsigned long)steps[1] % 64 == 0);
  int depth = setjmp(back);
  if (!depth) frames(5);
  printf("deep enough: %d\n", depth >= 9);
}
#endif
