extern "C" void first(), second();
int main() {
  first();
  second();
}
