extern "C" int used_by_tests() {
  return 1;
}

extern "C" int used_by_models() {
  return 2;
}
