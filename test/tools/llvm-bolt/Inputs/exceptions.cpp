// Throws through cleanups, handlers and specifications, and prints what happens.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>

#define APART __attribute__((noinline))
struct Guard {
  int number;
  ~Guard() { std::printf("~%d ", number); }
};

APART int risk(int x) {
  Guard guard{x};
  if (x % 4 == 1) throw x;
  if (x % 4 == 2) throw std::runtime_error("two");
  if (x == 7) throw 1.5;
  return x;
}

APART int allowed(int x) throw(int, std::exception) { return risk(x) + 1; }

APART int handle(int x) {
  Guard outer{100};
  try {
    if (x > 8) {
      Guard inner{200};
      return risk(x) + risk(x + 1);
    }
    return allowed(x);
  } catch (int caught) {
    if (caught == 5) throw;
    return -caught;
  } catch (const std::logic_error &) {
    return 0;
  }
}

APART void never(int x) noexcept { risk(x); }

int main() {
  std::set_unexpected([] { throw std::logic_error("unexpected"); });
  std::set_terminate([] { std::puts("terminated"), std::exit(0); });
  for (int x = 0; x < 12; x++) {
    try {
      std::printf("= %d\n", handle(x));
    } catch (const std::exception &error) {
      std::puts(error.what());
    } catch (...) {
      std::puts("other");
    }
  }
  never(1);
  return 1;
}
