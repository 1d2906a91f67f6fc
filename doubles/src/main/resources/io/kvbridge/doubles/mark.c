/* Linked into every double, so that none can be taken for hardware. */
const int kvbridge_test_double = 1;
