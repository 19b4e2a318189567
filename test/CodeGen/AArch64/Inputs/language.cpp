#include <alloca.h>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <thread>

#define APART __attribute__((noinline))

extern "C" APART int successor(int x) { return x + 1; }
extern "C" int another_name(int) __attribute__((alias("successor")));

__attribute__((constructor(300))) static void second() { puts("constructed second"); }
__attribute__((constructor(200))) static void first() { puts("constructed first"); }

struct Noisy {
  int depth;
  ~Noisy() { printf("unwound %d ", depth); }
};

APART static void descend(int depth, int &calls) {
  Noisy noisy{depth};
  calls++;
  if (depth == 2) throw 7;
  descend(depth + 1, calls);
}

APART static void exceptions() {
  int calls = 0;
  try {
    descend(0, calls);
  } catch (const std::exception &) {
    puts("the wrong handler");
  } catch (int value) {
    printf("caught %d after %d calls\n", value, calls);
  }
  try {
    try {
      throw std::runtime_error("text");
    } catch (...) {
      throw;
    }
  } catch (const std::exception &error) {
    printf("rethrown %s\n", error.what());
  }
}

thread_local int own = 5;

APART static void threads() {
  static std::atomic<unsigned short> narrow;
  static long exchanged;
  static __int128 wide;
  static float real;
  auto work = [] {
    for (own = 0; own < 20000; own++) {
      narrow++;
      for (long old = 0; !__atomic_compare_exchange_n(&exchanged, &old, old + 1, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);) {}
      __sync_fetch_and_add(&wide, (__int128)1 << 63);
      __atomic_fetch_add(&real, 1, __ATOMIC_RELAXED);
    }
  };
  std::thread one(work), other(work);
  one.join();
  other.join();
  printf("threads %d %ld %ld %g own %d\n", narrow.load(), exchanged, long(wide >> 63), real, own);
}

APART static long misalignment(void *address, int align) {
  asm volatile("" : "+r"(address));
  return uintptr_t(address) % align;
}

APART static int sum(int, int, int, int, int, int, int, int, volatile int *values, int count) {
  int total = 0;
  while (count--) total += values[count];
  return total;
}

APART static void frames(int count) {
  alignas(256) char aligned[3];
  volatile char large[100000];
  volatile int dynamic[count];
  large[99999] = 77;
  for (int i = 0; i < count; i++) dynamic[i] = i;
  long second = misalignment(__builtin_alloca_with_align(count, 1024), 128);
  printf("frames %ld %ld %d %d\n", misalignment(aligned, 256), second, sum(0, 0, 0, 0, 0, 0, 0, 0, dynamic, count), large[99999]);
}

APART static int interpret(const char *code) {
  static void *const steps[] = {&&add, &&twice, &&stop};
  int value = 1;
  goto *steps[*code++];
add:
  value += 3;
  goto *steps[*code++];
twice:
  value *= 2;
  goto *steps[*code++];
stop:
  return value;
}

APART static void assembly(long x) {
  long sum, stored = 0;
  double root = 81;
  bool is_zero;
  asm("add %0, %1, %2" : "=r"(sum) : "r"(x), "I"(40));
  asm("cmp %1, #2" : "=@cceq"(is_zero) : "r"(x));
  asm("fsqrt %d0, %d0" : "+w"(root));
  asm("mov x19, #0\n1: add x19, x19, #1\n cmp x19, #3\n b.lt 1b\n str x19, %0" : "=m"(stored) : : "x19", "cc");
  int has_jumped = 1;
  asm goto("cbnz %0, %l[out]" : : "r"(x) : : out);
  has_jumped = 0;
out:
  printf("assembly %ld %d %g %ld %d\n", sum, is_zero, root, stored, has_jumped);
}

int main(int count, char **) {
  exceptions();
  threads();
  frames(99 + count);
  printf("interpreted %d %d\n", interpret("\0\0\1\2"), interpret(count ? "\1\1\0\1\2" : "\2"));
  assembly(1 + count);
  printf("alias %d\n", another_name(1 + count));
}
