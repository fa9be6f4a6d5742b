// C's kinds of symbol and statement, repeated so that each is in several parts and reaches into others.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int tentative;
static _Thread_local int per_thread = 3;
_Thread_local long shared_per_thread;
static char large[1 << 17];
static jmp_buf back;
extern int absent(void) __attribute__((weak));
__attribute__((section("registry"), used)) static const int registered = 7;

static __attribute__((noinline)) long sum(int count, ...) {
  va_list list;
  va_start(list, count);
  long total = 0;
  while (count--)
    total += va_arg(list, int);
  va_end(list);
  return total;
}

#define GROUP(n, previous)                                                                                             \
  static __attribute__((noinline)) int direct##n(int x) { return x * n + previous(x / 2) + per_thread++; }             \
  static __attribute__((noinline)) int addressed##n(int x) { return large[x & 1023]++ + n; }                           \
  __attribute__((weak)) double weak##n(double x) { return x * 1.##n + 0.25; }                                          \
  __attribute__((visibility("hidden"), cold, noinline)) void leave##n(void) { longjmp(back, n); }                      \
  int group##n(int x) {                                                                                                \
    static int calls;                                                                                                  \
    char text[x % 7 + 40];                                                                                             \
    snprintf(text, sizeof text, "group " #n " %d", ++calls);                                                           \
    switch (x % 6) {                                                                                                   \
    case 0: x += direct##n(x); break;                                                                                  \
    case 1: x ^= (int)weak##n(x); break;                                                                               \
    case 2: x += sum(3, x, n, tentative++); break;                                                                     \
    case 3: shared_per_thread += x; break;                                                                             \
    case 4: if (!setjmp(back)) leave##n(); break;                                                                      \
    default: x += absent ? absent() : 5;                                                                               \
    }                                                                                                                  \
    return (x + strlen(text) + previous(x + 1)) & 0xffff;                                                              \
  }                                                                                                                    \
  int alias##n(int) __attribute__((alias("group" #n)));                                                                \
  __attribute__((constructor(200 + n))) static void start##n(void) { printf("start %d\n", n); }

static int first(int x) { return x; }
GROUP(1, first)
GROUP(2, group1)
GROUP(3, direct1)
GROUP(4, alias3)
GROUP(5, direct2)
GROUP(6, group5)
GROUP(7, direct4)
GROUP(8, alias2)
GROUP(9, direct1)
GROUP(10, group9)
GROUP(11, direct6)
GROUP(12, alias11)

#ifdef OWN_SECTION
__attribute__((section("hot_path"))) int placed(int x) { return x + 1; }
#endif

int (*table[])(int) = {addressed1, addressed6, addressed12, group4, group7, group8, group10, alias12};

int main(void) {
  for (int x = 0; x < 48; x++)
    printf("%d\n", table[x % 8](x + x / 8));
  printf("%d %d %ld\n", tentative, per_thread, shared_per_thread);
}
